#include "conflicts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace gpurun::rendezvous {
namespace {

using Calls = std::vector<const Call*>;
using Conflict = std::optional<plugin::Finding>;

bool has_settled(const Call& call) {
  return call.state == Call::State::waiting && call.waited >= settling_time;
}

plugin::Finding proof(const std::string& summary, const std::string& advice, const Call& blamed,
                      const Call* other = nullptr) {
  plugin::Finding finding{.kind = GPURUN_FINDING_PROOF,
                          .cause = "rendezvous.bad-rank",
                          .summary = summary,
                          .rank = blamed.rank(),
                          .host = blamed.record.host,
                          .frame = blamed.record.field("where"),
                          .advice = {advice}};
  for (const Call* call : {&blamed, other}) {
    if (call != nullptr)
      finding.evidence.push_back(
          fmt::format("pid {}: {}",
                      plugin::is_remote(call->record.pid)
                          ? fmt::format("{} on {}", call->record.field("own_pid"), call->record.host)
                          : std::to_string(call->record.pid),
                      call->spelled()));
  }
  return finding;
}

/// A launcher's own numbering is the cure for ranks that the script made up.
void offer_renumbering(plugin::Finding& finding, const Call& call) {
  const int index =
      call.world() == 1 && call.record.field("index").empty() ? 0 : call.record.integer("index");
  if (index < 0 || index >= call.world() || (index == call.rank() && finding.evidence.size() < 2)) return;
  finding.corrections = {
      {.id = "renumber",
       .risk = GPURUN_CLASS_CHANGES_RESULTS,
       .from = std::to_string(call.rank()),
       .to = std::to_string(index),
       .description = "the ranks renumbered from 0 (the script's own `rank == 0` checks won't fire)"}};
}

/// The call whose value of `field` the fewest share, and one that differs from it.
std::pair<const Call*, const Call*> odd_one_out(const Calls& calls, const std::string& field) {
  std::map<std::string, Calls> by_value;
  for (const Call* call : calls) by_value[call->record.field(field)].push_back(call);
  if (by_value.size() < 2) return {};
  // Between equals, the one without rank 0 is odd.
  const auto weight = [](const auto& entry) {
    return std::pair(entry.second.size(),
                     std::ranges::any_of(entry.second, [](const Call* call) { return call->rank() == 0; }));
  };
  const auto [fewest, most] = std::ranges::minmax_element(by_value, {}, weight);
  return {fewest->second[0], most->second[0]};
}

Conflict disagreement(const Calls& calls, const std::string& field, const std::string& what) {
  const auto [odd, usual] = odd_one_out(calls, field);
  if (odd == nullptr || (!has_settled(*odd) && !has_settled(*usual))) return std::nullopt;
  const auto side = [&](const Call& call) {
    return fmt::format("rank {} has {}", call.rank(), call.record.field(field));
  };
  return proof(fmt::format("the ranks disagree on {}: {}, {}", what, side(*odd), side(*usual)),
               "give every rank the same " + what, *odd, usual);
}

Conflict conflict_in_store(Calls calls) {
  // A call that has met belongs to an earlier job, unless one launcher started it and a waiting one.
  std::set<int> waiting_parents;
  for (const Call* call : calls) {
    if (has_settled(*call) && !call->record.field("index").empty())
      waiting_parents.insert(call->record.integer("parent"));
  }
  std::erase_if(calls, [&](const Call* call) {
    return !has_settled(*call) && call->state != Call::State::returned &&
           !(call->state == Call::State::met && call->world() > 1 &&
             waiting_parents.contains(call->record.integer("parent")));
  });
  std::map<int, const Call*> by_rank;
  for (const Call* call : calls) {
    const auto [first, is_new] = by_rank.emplace(call->rank(), call);
    if (is_new || call->rank() < 0 || call->world() == 1 ||
        (!has_settled(*call) && !has_settled(*first->second)))
      continue;
    auto finding = proof(fmt::format("rank {} is claimed twice", call->rank()),
                         "give each process its own rank; on several nodes use RANK, not LOCAL_RANK", *call,
                         first->second);
    offer_renumbering(finding, *call);
    return finding;
  }
  if (auto conflict = disagreement(calls, "world", "world size")) return conflict;
  // No backend, or one for each device, overlaps with the plain names.
  std::erase_if(calls, [](const Call* call) {
    const std::string backend = call->record.field("backend");
    return backend.empty() || backend == "undefined" || backend.find(':') != std::string::npos;
  });
  return disagreement(calls, "backend", "backend");
}

/// A launcher's ranks may form several worlds, so ports conflict only when they make up just one.
Conflict conflict_in_launcher(const Calls& calls, const Meetings& meetings,
                              const std::function<int(int)>& count_ranks_of) {
  const Call& first = *calls[0];
  std::set<int> ranks;
  // Programs that a script starts side by side inherit one index.
  std::set<int> indices;
  for (const Call* call : calls) {
    if (!has_settled(*call) || call->world() != first.world()) return std::nullopt;
    ranks.insert(call->rank());
    indices.insert(call->record.integer("index"));
  }
  if (ranks.size() != calls.size() || indices.size() != calls.size() ||
      static_cast<int>(ranks.size()) != first.world())
    return std::nullopt;
  auto conflict = disagreement(calls, "port", "port");
  if (!conflict) return std::nullopt;
  conflict->advice = {"choose the port once, before the ranks start, and give all of them the same"};
  const bool started_just_these = first.record.field("spawned").empty()
                                      ? meetings.is_all_local(first)
                                      : count_ranks_of(first.record.integer("parent")) == first.world();
  return started_just_these ? conflict : std::nullopt;
}

/// Whether every rank of the world is there, so that they can meet without any that is outside it.
bool fill_their_world(const Calls& calls) {
  std::set<int> ranks;
  for (const Call* call : calls) {
    if (call->rank() >= 0 && call->rank() < call->world()) ranks.insert(call->rank());
  }
  return std::ssize(ranks) == calls[0]->world();
}

}  // namespace

Conflict rank_outside_world(const Call& call) {
  if (call.store().empty() || call.record.field("rank").empty() ||
      (call.rank() >= 0 && call.rank() < call.world()))
    return std::nullopt;
  auto finding = proof(
      fmt::format("rank {} is outside a world of {}, so the ranks can never meet", call.rank(), call.world()),
      "pass the process's index, from 0 to world size - 1, as the rank", call);
  finding.notes = {
      "a rank is not a GPU's number: ranks and cuda:N both count from 0 inside CUDA_VISIBLE_DEVICES"};
  offer_renumbering(finding, call);
  return finding;
}

std::vector<plugin::Finding> find_conflicts(const Meetings& meetings,
                                            const std::function<int(int)>& count_ranks_of) {
  std::map<std::string, Calls> by_group;
  std::map<int, Calls> by_launcher;
  for (const auto& [pid, call] : meetings.calls) {
    if (call.store().empty() || call.is_doomed) continue;
    by_group[call.group()].push_back(&call);
    if (!call.record.field("index").empty()) by_launcher[call.record.integer("parent")].push_back(&call);
  }
  std::vector<plugin::Finding> proofs;
  std::set<int> named;
  const auto add = [&](Conflict conflict, const Calls& calls) {
    if (!conflict) return;
    for (const Call* call : calls) {
      const bool is_unmet = call->state == Call::State::waiting || call->state == Call::State::returned;
      if (is_unmet && named.insert(call->record.pid).second) conflict->pids.push_back(call->record.pid);
    }
    if (!conflict->pids.empty()) proofs.push_back(std::move(*conflict));
  };
  for (const auto& [group, calls] : by_group) {
    const auto outsider = std::ranges::find_if(
        calls, [](const Call* call) { return has_settled(*call) && rank_outside_world(*call); });
    if (outsider == calls.end()) {
      add(conflict_in_store(calls), calls);
    } else {
      add(rank_outside_world(**outsider), fill_their_world(calls) ? Calls{*outsider} : calls);
    }
  }
  for (const auto& [parent, calls] : by_launcher)
    add(conflict_in_launcher(calls, meetings, count_ranks_of), calls);
  return proofs;
}

bool may_time_out_soon(const Call& call) {
  constexpr double short_timeout = 60;
  // PyTorch grants the timeout anew to each try at connecting, and pauses in between.
  constexpr double tries = 3;
  constexpr double pauses = 10;
  const double timeout = call.record.number("timeout");
  return !call.is_connecting && timeout >= 0 && timeout < short_timeout &&
         call.waited < tries * timeout + pauses;
}

}  // namespace gpurun::rendezvous
