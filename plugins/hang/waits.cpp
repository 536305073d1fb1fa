#include "waits.hpp"

#include <algorithm>

namespace gpurun::hang {
namespace {

/// What the members of one group have done.
struct Tally {
  long long lowest = std::numeric_limits<long long>::max();
  /// Some member has nothing unfinished there, and waits in no collective.
  bool has_free_member = false;
  /// Some member is known to wait in a collective that has a number, which making a group has not.
  bool has_sure_waiter = false;
};

bool has(const plugin::Strings& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

bool waits_for_sure(const Rank& rank) { return rank.group && !rank.is_wait_inferred; }

std::map<std::string, Tally> tally(const Ranks& ranks) {
  std::map<std::string, Tally> groups;
  for (const auto& [pid, rank] : ranks) {
    for (const auto& [name, count] : rank.counts) {
      Tally& group = groups[name];
      group.lowest = std::min(group.lowest, count);
      group.has_free_member = group.has_free_member || (!waits_for_sure(rank) && !has(rank.unfinished, name));
      group.has_sure_waiter = group.has_sure_waiter || (waits_for_sure(rank) && rank.group == name &&
                                                        !rank.operation.ends_with("_group"));
    }
  }
  return groups;
}

template <typename Test>
std::vector<const Rank*> ranks_where(const Ranks& ranks, const Test& test) {
  std::vector<const Rank*> found;
  for (const auto& [pid, rank] : ranks) {
    if (test(rank)) found.push_back(&rank);
  }
  std::ranges::sort(found, {}, &Rank::rank);
  return found;
}

}  // namespace

void resolve_waits(Ranks& ranks) {
  std::map<std::string, Tally> groups = tally(ranks);
  for (auto& [pid, rank] : ranks) {
    if (waits_for_sure(rank)) continue;
    const Rank& own = rank;
    const auto waits_in = [&](const std::string& name) {
      if (!own.counts.contains(name)) return false;
      const Tally& group = groups[name];
      if (own.counts.at(name) > group.lowest) return true;
      // A recv may have a collective's number by chance, but then its peers have nothing unfinished.
      if (has(own.unfinished, name)) return !group.has_free_member;
      // Level with a rank that is known to wait, it has entered another collective under the same number.
      return group.has_sure_waiter;
    };
    const auto name = std::ranges::find_if(rank.waits_if_ahead, waits_in);
    rank.is_wait_inferred = name != rank.waits_if_ahead.end();
    rank.group = rank.is_wait_inferred ? std::optional(*name) : std::nullopt;
    if (rank.group) rank.operation = rank.spins ? "a collective" : "a collective (all_reduce, under DDP)";
  }
}

std::vector<const Rank*> absent_ranks(const Ranks& ranks) {
  std::set<std::string> groups;
  std::set<int> awaited;
  bool are_members_known = true;
  for (const auto& [pid, rank] : ranks) {
    if (!rank.group) continue;
    groups.insert(*rank.group);
    awaited.insert(rank.members.begin(), rank.members.end());
    are_members_known = are_members_known && !rank.members.empty();
  }
  return ranks_where(ranks, [&](const Rank& rank) {
    const bool is_member =
        std::ranges::any_of(rank.counts, [&](const auto& entry) { return groups.contains(entry.first); });
    // A rank that gives no answer may have joined any group since its last.
    const bool may_be_member = !are_members_known && (rank.counts.empty() || rank.is_silent());
    return !rank.group && (is_member || may_be_member || awaited.contains(rank.rank));
  });
}

std::vector<const Rank*> ranks_behind_transfers(const Ranks& ranks) {
  return ranks_where(ranks, [](const Rank& rank) { return !rank.group && !rank.in_transfer; });
}

}  // namespace gpurun::hang
