#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <thread>

#include "base/descriptor.hpp"

namespace gpurun {

/// Copies one of the job's output streams to its destination, then shows each chunk to an observer.
///
/// It has a thread of its own because the destination is shared with other programs and must stay
/// blocking: a stalled reader then holds back the job, as without gpurun, but no timer or signal.
class Relay {
 public:
  using Observer = std::function<void(std::string_view)>;

  /// Writes to the destination in a way of its own. Returns 0 or errno.
  using Writer = std::function<int(std::string_view)>;

  /// The callbacks run on the relay's thread, and may be empty. `source` stays the caller's to close,
  /// but is swapped for a dead end when a write fails, so that the job's next write fails too.
  Relay(int source, int destination, Observer observer, std::function<void()> on_done, Writer writer = {});
  /// Waits for the thread if it is done. Otherwise what is still unwritten is given up.
  ~Relay();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  /// Copies what has been written so far and stops, even if some process still holds the other end.
  void finish();
  [[nodiscard]] bool done() const;
  /// All that has been written so far is copied and observed.
  [[nodiscard]] bool has_caught_up() const;
  /// No process can write to the source any more.
  [[nodiscard]] bool source_ended() const;
  [[nodiscard]] bool reader_left() const;
  /// The first errno that made the relay drop output, or 0.
  [[nodiscard]] int write_error() const;
  [[nodiscard]] bool stopped_mid_line() const;

  /// For a crash handler: returns once no relay holds bytes that it has read and not yet written.
  static void freeze_all();

 private:
  class Pump;
  std::shared_ptr<Pump> pump_;
  std::thread thread_;
};

}  // namespace gpurun
