#pragma once

#include <list>
#include <map>
#include <memory>

#include "model/event.hpp"

namespace gpurun {

/// One copy serves all plugins.
using SharedEvent = std::shared_ptr<const Event>;

/// Roughly the memory that it takes.
std::size_t footprint_of(const Event& event);

/// The process records that a plugin needs to hear again when it is started anew, in bounded memory.
class RecordHistory {
 public:
  static constexpr std::size_t max_bytes = 4U << 20U;

  /// Of a process's samples only the newest is kept. Past the limit, processes that are gone are forgotten,
  /// the oldest first.
  void add(const SharedEvent& record);
  /// False once the living processes' records have not fitted. A plugin that knew only some of them might
  /// take a healthy job for a stuck one.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  [[nodiscard]] const std::list<SharedEvent>& records() const { return records_; }

 private:
  bool forget_a_process();

  std::list<SharedEvent> records_;
  /// By pid.
  std::map<std::optional<int>, std::list<SharedEvent>::iterator> samples_;
  std::size_t bytes_ = 0;
  bool is_whole_ = true;
};

}  // namespace gpurun
