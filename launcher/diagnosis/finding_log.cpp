#include "diagnosis/finding_log.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"

namespace gpurun {
namespace {

constexpr std::size_t compared_bytes = 140;

constexpr std::array<std::uint8_t, 256> counts_in_gist = [] {
  std::array<std::uint8_t, 256> counts{};
  for (std::size_t c = ' ' + 1; c < counts.size(); ++c) counts[c] = is_digit(static_cast<char>(c)) ? 0 : 1;
  return counts;
}();

/// Leaves out blanks, numbers and addresses. It is never 0.
std::uint64_t hash_of_gist(std::string_view gist, Urgency urgency) {
  std::array<char, compared_bytes> letters;
  std::size_t count = 0;
  for (std::size_t at = 0; at < gist.size() && count < letters.size();) {
    const std::size_t end = std::min({gist.find('x', at + 1), gist.size(), at + letters.size() - count});
    if (gist[at] == 'x' && at > 0 && is_digit(gist[at - 1])) {
      at = std::min(gist.find_first_not_of("0123456789abcdef", at + 1), gist.size());
      continue;
    }
#pragma GCC unroll 4
    for (; at < end; ++at) {
      const char c = gist[at];
      letters[count] = c;
      count += counts_in_gist[static_cast<unsigned char>(c)];
    }
  }
  return (std::hash<std::string_view>()({letters.data(), count}) + 2 * static_cast<unsigned>(urgency)) | 1U;
}

}  // namespace

void FindingLog::list_rank(Entry& entry, int rank) {
  RankSet& ranks = entry.finding.also_ranks;
  if (ranks.contains(rank)) return;
  if (ranks.size() >= longest_list_) {
    entry.has_unlisted_ranks = true;
    return;
  }
  ranks.insert(rank);
  if (++listed_ranks_ > max_listed_ranks) shorten_lists_of_ranks();
}

/// Leaves room for many more, so that it is seldom needed.
void FindingLog::shorten_lists_of_ranks() {
  for (;; longest_list_ -= longest_list_ / 8) {
    listed_ranks_ = 0;
    for (const auto& entry : entries_) {
      if (!entry) continue;
      RankSet& ranks = entry->finding.also_ranks;
      entry->has_unlisted_ranks = entry->has_unlisted_ranks || ranks.size() > longest_list_;
      ranks.keep_lowest(longest_list_);
      listed_ranks_ += ranks.size();
    }
    if (listed_ranks_ < max_listed_ranks - max_listed_ranks / 16) return;
  }
}

bool FindingLog::merge(Entry& entry, const Sighting& repeat) {
  Finding& first = entry.finding;
  if (first.survival == Survival::likely) first.survival = Survival::no;
  if (first.rank && repeat.rank && first.rank != repeat.rank) {
    const auto rank = static_cast<std::size_t>(*repeat.rank);
    if (rank < entry.listed.size() && entry.listed[rank]) return false;
    if (rank < entry.listed.size()) entry.listed.set(rank);
    list_rank(entry, *repeat.rank);
    return false;
  }
  // The agent knows who raised it; the output has the line number.
  if (!first.rank && repeat.pid) first.rank = repeat.rank;
  if (!first.pid) first.pid = repeat.pid;
  if (first.host.empty()) first.host = repeat.host;
  if (first.frame.empty()) first.frame = repeat.frame;
  if (first.chain == 0) first.chain = repeat.chain;
  first.fatal = first.fatal || repeat.fatal;
  return true;
}

bool FindingLog::Entry::has_line() const { return !finding.evidence.empty() && finding.evidence[0].line > 0; }

FindingLog::Entry* FindingLog::Kind::with_hash(std::uint64_t hash) const {
  const auto known = std::ranges::find(kept, hash, &Kept::hash);
  return known == kept.end() ? nullptr : known->entry;
}

FindingLog::Entry& FindingLog::Kind::make_room() {
  auto dropped = std::ranges::find_if(
      kept, [](const Kept& one) { return one.hash == 0 && one.entry->finding.survival == Survival::yes; });
  if (dropped == kept.end()) dropped = kept.begin() + kept_per_kind / 2;
  Entry& entry = *dropped->entry;
  kept.erase(dropped);
  ++left_out;
  return entry;
}

FindingLog::Added FindingLog::add(Finding finding, std::string_view gist) {
  const std::uint64_t hash = hash_of_gist(gist, finding.urgency);
  auto known = kinds_.find(std::pair<Role, std::string_view>(finding.role, finding.cause));
  if (known == kinds_.end()) {
    has_cut_kinds_ = has_cut_kinds_ || kinds_.size() >= max_kinds;
    if (kinds_.size() >= max_kinds && !drop_kind_weaker_than(finding.role)) return {0, false};
    known = kinds_.try_emplace({finding.role, finding.cause}).first;
  }
  Kind& kind = known->second;
  if (Entry* const first = kind.with_hash(hash)) {
    const Sighting repeat{finding.rank,  finding.pid,   finding.host,
                          finding.frame, finding.chain, finding.fatal};
    const bool adds_line = !first->has_line() && !finding.evidence.empty() && finding.evidence[0].line > 0;
    if (merge(*first, repeat) && adds_line) first->finding.evidence = finding.evidence;
    return {first->finding.order, false};
  }
  const std::size_t place =
      kind.kept.size() >= kept_per_kind ? place_of(kind.make_room().finding.order) : free_place();
  finding.order = next_order(place);
  entries_[place] = std::make_unique<Entry>(Entry{std::move(finding)});
  kind.kept.push_back({hash, entries_[place].get()});
  return {entries_[place]->finding.order, true};
}

bool FindingLog::add_repeat(std::uint64_t order, const Sighting& repeat) {
  Entry* const first = entry_of(order);
  if (first == nullptr || !first->takes_repeats || !first->has_line()) return false;
  merge(*first, repeat);
  return true;
}

std::size_t FindingLog::free_place() {
  const auto place = static_cast<std::size_t>(
      std::ranges::find(entries_, nullptr, &std::unique_ptr<Entry>::get) - entries_.begin());
  if (place == entries_.size()) entries_.emplace_back();
  return place;
}

bool FindingLog::drop_kind_weaker_than(Role role) {
  const auto weakest = kinds_.begin();
  if (weakest->first.first >= role) return false;
  for (const auto& kept : weakest->second.kept) entries_[place_of(kept.entry->finding.order)].reset();
  kinds_.erase(weakest);
  return true;
}

FindingLog::Entry* FindingLog::entry_of(std::uint64_t order) const {
  Entry* const entry = place_of(order) < entries_.size() ? entries_[place_of(order)].get() : nullptr;
  return entry != nullptr && entry->finding.order == order ? entry : nullptr;
}

Finding* FindingLog::find(std::uint64_t order) {
  Entry* const entry = entry_of(order);
  return entry == nullptr ? nullptr : &entry->finding;
}

void FindingLog::mark_survived(std::uint64_t order, Survival survival) {
  Entry* const entry = entry_of(order);
  if (entry == nullptr) return;
  entry->finding.survival = survival;
  if (!std::exchange(entry->takes_repeats, false)) return;
  Kind& kind = kinds_.at({entry->finding.role, entry->finding.cause});
  std::ranges::find(kind.kept, entry, &Kind::Kept::entry)->hash = 0;
}

std::vector<Finding> FindingLog::all() const {
  std::vector<Finding> findings;
  for (const auto& [name, kind] : kinds_) {
    for (const auto& kept : kind.kept) {
      findings.push_back(kept.entry->finding);
      if (kept.entry->has_unlisted_ranks)
        findings.back().notes.emplace_back("more ranks reported it than are listed");
    }
    if (kind.left_out > 0 && name.first != Role::clue)
      findings.back().notes.push_back(
          cat(kind.left_out, " more findings of this kind came before it, and are not kept"));
  }
  std::ranges::sort(findings, {}, &Finding::order);
  if (has_cut_kinds_) {
    std::ranges::max_element(findings, {}, &Finding::role)
        ->notes.push_back(cat("findings of more than ", max_kinds, " kinds came, and not all are kept"));
  }
  return findings;
}

}  // namespace gpurun
