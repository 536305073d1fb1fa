#include "diagnosis/finding_log.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace gpurun {
namespace {

constexpr std::size_t compared_bytes = 160;
constexpr std::size_t max_listed_ranks = 20'000;

std::string key_of(const Finding& finding, std::string_view gist) {
  std::string key = cat(finding.cause, static_cast<int>(finding.role), static_cast<int>(finding.urgency));
  key.reserve(compared_bytes);
  bool in_address = false;
  char previous = ' ';
  for (const char c : gist) {
    if (key.size() >= compared_bytes) break;
    in_address = (is_digit(std::exchange(previous, c)) && c == 'x') ||
                 (in_address && (is_digit(c) || (c >= 'a' && c <= 'f')));
    if (!is_digit(c) && c != ' ' && !in_address) key += c;
  }
  return key;
}

bool has_line(const Finding& finding) { return !finding.evidence.empty() && finding.evidence[0].line > 0; }

}  // namespace

bool FindingLog::Entry::merge(const Sighting& repeat) {
  Finding& first = finding;
  if (first.survival == Survival::likely) first.survival = Survival::no;
  if (first.rank && repeat.rank && first.rank != repeat.rank) {
    const auto rank = static_cast<std::size_t>(*repeat.rank);
    if (rank < listed.size() && listed[rank]) return false;
    if (rank < listed.size()) listed.set(rank);
    if (first.also_ranks.size() < max_listed_ranks) first.also_ranks.insert(*repeat.rank);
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

FindingLog::Added FindingLog::add(Finding finding, std::string_view gist) {
  std::string key = key_of(finding, gist);
  if (const auto known = by_key_.find(key); known != by_key_.end()) {
    Entry& first = entries_.at(known->second);
    const Sighting repeat{finding.rank,  finding.pid,   finding.host,
                          finding.frame, finding.chain, finding.fatal};
    if (first.merge(repeat) && !has_line(first.finding) && has_line(finding))
      first.finding.evidence = finding.evidence;
    return {known->second, false};
  }
  if (by_kind_.size() >= max_kinds && !by_kind_.contains({finding.cause, finding.role})) {
    has_cut_kinds_ = true;
    if (!drop_kind_weaker_than(finding.role)) return {0, false};
  }
  auto& kind = by_kind_[{finding.cause, finding.role}];
  if (kind.size() >= kept_per_kind) make_room(kind);
  const std::uint64_t order = ++last_order_;
  finding.order = order;
  kind.push_back(order);
  by_key_[key] = order;
  entries_.emplace(order, Entry{std::move(finding), std::move(key)});
  return {order, true};
}

bool FindingLog::add_repeat(std::uint64_t order, const Sighting& repeat) {
  const auto known = entries_.find(order);
  if (known == entries_.end() || !known->second.takes_repeats || !has_line(known->second.finding))
    return false;
  known->second.merge(repeat);
  return true;
}

void FindingLog::make_room(std::vector<std::uint64_t>& kind) {
  auto dropped =
      std::ranges::find_if(kind, [&](auto order) { return find(order)->survival == Survival::yes; });
  if (dropped == kind.end()) dropped = kind.begin() + kept_per_kind / 2;
  ++left_out_[{find(*dropped)->cause, find(*dropped)->role}];
  forget_key(entries_.at(*dropped));
  entries_.erase(*dropped);
  kind.erase(dropped);
}

bool FindingLog::drop_kind_weaker_than(Role role) {
  const auto weakest =
      std::ranges::min_element(by_kind_, {}, [](const auto& kind) { return kind.first.second; });
  if (weakest->first.second >= role) return false;
  for (const std::uint64_t order : weakest->second) {
    forget_key(entries_.at(order));
    entries_.erase(order);
  }
  left_out_.erase(weakest->first);
  by_kind_.erase(weakest);
  return true;
}

void FindingLog::forget_key(Entry& entry) {
  entry.takes_repeats = false;
  const auto known = by_key_.find(entry.key);
  if (known != by_key_.end() && known->second == entry.finding.order) by_key_.erase(known);
}

Finding* FindingLog::find(std::uint64_t order) {
  const auto found = entries_.find(order);
  return found == entries_.end() ? nullptr : &found->second.finding;
}

void FindingLog::mark_survived(std::uint64_t order, Survival survival) {
  const auto found = entries_.find(order);
  if (found == entries_.end()) return;
  found->second.finding.survival = survival;
  forget_key(found->second);
}

std::vector<Finding> FindingLog::all() const {
  std::vector<Finding> findings;
  findings.reserve(entries_.size());
  for (const auto& [order, entry] : entries_) {
    Finding& finding = findings.emplace_back(entry.finding);
    const auto cut = left_out_.find({finding.cause, finding.role});
    if (cut != left_out_.end() && finding.role != Role::clue && by_kind_.at(cut->first).back() == order)
      finding.notes.push_back(
          cat(cut->second, " more findings of this kind came before it, and are not kept"));
  }
  if (has_cut_kinds_) {
    std::ranges::max_element(findings, {}, &Finding::role)
        ->notes.push_back(cat("findings of more than ", max_kinds, " kinds came, and not all are kept"));
  }
  return findings;
}

}  // namespace gpurun
