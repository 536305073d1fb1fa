#include "state/journal.hpp"

#include <algorithm>

namespace gpurun {
namespace {

std::size_t footprint_of_entry(const Observation& entry) {
  // The typed form may repeat the record's text.
  return sizeof entry + (entry.record ? 2 * footprint_of(*entry.record) : 0);
}

}  // namespace

std::size_t footprint_of(const Event& event) {
  constexpr std::size_t bytes_per_field = 96;
  std::size_t bytes = sizeof event + event.text.size();
  for (const auto& [key, value] : event.fields) bytes += bytes_per_field + value.size();
  return bytes;
}

void Journal::add(const Observation& observation) {
  const std::lock_guard lock(mutex_);
  // These come again and again, and a plugin that starts anew soon hears the next.
  const bool is_passing = std::holds_alternative<seen::Tick>(observation.what) ||
                          std::holds_alternative<seen::Stall>(observation.what) ||
                          std::holds_alternative<seen::Step>(observation.what) ||
                          std::holds_alternative<seen::Saving>(observation.what) ||
                          std::holds_alternative<seen::Saved>(observation.what);
  if (!is_whole_ || is_passing) return;
  const auto added = entries_.insert(entries_.end(), observation);
  bytes_ += footprint_of_entry(observation);
  if (std::holds_alternative<seen::Sample>(observation.what)) {
    if (samples_.contains(observation.process)) erase(samples_[observation.process]);
    samples_[observation.process] = added;
  }
  while (bytes_ > max_bytes && is_whole_) is_whole_ = forget_a_process();
  if (!is_whole_) entries_.clear();
}

Journal::Entry Journal::erase(Entry entry) {
  if (std::holds_alternative<seen::Sample>(entry->what)) samples_.erase(entry->process);
  bytes_ -= footprint_of_entry(*entry);
  return entries_.erase(entry);
}

bool Journal::forget_a_process() {
  const auto gone = std::ranges::find_if(entries_, [](const Observation& entry) {
    const auto* const milestone = std::get_if<seen::Milestone>(&entry.what);
    return milestone != nullptr && *milestone == seen::Milestone::gone;
  });
  if (gone == entries_.end()) return false;
  // Only up to there, since a later process may have the same pid.
  const ProcessId process = gone->process;
  for (auto entry = entries_.begin(), end = std::next(gone); entry != end;)
    entry = entry->process == process ? erase(entry) : std::next(entry);
  return true;
}

std::optional<std::vector<Observation>> Journal::read() const {
  const std::lock_guard lock(mutex_);
  return is_whole_ ? std::optional(std::vector(entries_.begin(), entries_.end())) : std::nullopt;
}

}  // namespace gpurun
