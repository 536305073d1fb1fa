#include "detect/record_history.hpp"

#include <algorithm>

namespace gpurun {

std::size_t footprint_of(const Event& event) {
  constexpr std::size_t bytes_per_field = 96;
  std::size_t bytes = sizeof event + event.text.size();
  for (const auto& [key, value] : event.fields) bytes += bytes_per_field + value.size();
  return bytes;
}

void RecordHistory::add(const SharedEvent& record) {
  // These two ask something of the plugin, and tell nothing of the job.
  if (!is_whole_ || record->text == "inspect" || record->text == "ping") return;
  records_.push_back(record);
  bytes_ += footprint_of(*record);
  if (record->text == "sample") {
    const auto [sample, is_first] = samples_.try_emplace(record->pid);
    if (!is_first) {
      bytes_ -= footprint_of(**sample->second);
      records_.erase(sample->second);
    }
    sample->second = std::prev(records_.end());
  }
  while (bytes_ > max_bytes && is_whole_) is_whole_ = forget_a_process();
  if (is_whole_) return;
  samples_.clear();
  records_.clear();
}

bool RecordHistory::forget_a_process() {
  const auto gone =
      std::ranges::find_if(records_, [](const SharedEvent& record) { return record->text == "gone"; });
  if (gone == records_.end()) return false;
  // A later process may have the same pid.
  const auto pid = (*gone)->pid;
  for (auto at = records_.begin(), end = std::next(gone); at != end;) {
    if ((*at)->pid != pid) {
      ++at;
      continue;
    }
    if ((*at)->text == "sample") samples_.erase(pid);
    bytes_ -= footprint_of(**at);
    at = records_.erase(at);
  }
  return true;
}

}  // namespace gpurun
