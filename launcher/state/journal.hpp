#pragma once

#include <list>
#include <mutex>

#include "model/observation.hpp"

namespace gpurun {

/// Roughly the memory that it takes.
std::size_t footprint_of(const Event& event);

/// The observations that made a JobState what it is, in order and in bounded memory. Playing them again
/// brings a new state, or a plugin that was started again, up to date. Any thread may use it.
class Journal {
 public:
  static constexpr std::size_t max_bytes = 16U << 20U;

  /// Ticks are left out, and of a process's samples only the newest is kept. Past the limit, processes that
  /// are gone are forgotten, the oldest first.
  void add(const Observation& observation);

  /// Nothing once the living processes' observations have not fitted. Whoever knew only some of them might
  /// take a healthy job for a stuck one.
  [[nodiscard]] std::optional<std::vector<Observation>> read() const;

 private:
  using Entry = std::list<Observation>::iterator;

  Entry erase(Entry entry);
  bool forget_a_process();

  mutable std::mutex mutex_;
  std::list<Observation> entries_;
  std::map<ProcessId, Entry> samples_;
  std::size_t bytes_ = 0;
  bool is_whole_ = true;
};

}  // namespace gpurun
