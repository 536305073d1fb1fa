#pragma once

#include <thread>

#include "process/relay.hpp"
#include "process/shared_log.hpp"

namespace gpurun {

/// Shows an observer what the job adds to a file that it writes itself. The job never waits for it.
class FileFollower {
 public:
  /// Gives the observer for the text after a gap, whose line numbers are unknown.
  using AfterGap = std::function<Relay::Observer()>;

  /// Starts at the file's present end. The callbacks run on the follower's thread.
  FileFollower(std::shared_ptr<SharedLog> log, Relay::Observer observer, AfterGap after_gap,
               std::function<void()> on_done);
  ~FileFollower();
  FileFollower(const FileFollower&) = delete;
  FileFollower& operator=(const FileFollower&) = delete;

  /// Reads what is there by now, and stops. If that is much, it reads only the end or, unless the text
  /// `matters`, none of it.
  void finish(bool matters);
  [[nodiscard]] bool done() const;
  /// Whether all that is in the file has been shown. If not, the follower looks at once.
  [[nodiscard]] bool has_caught_up() const;
  [[nodiscard]] bool stopped_mid_line() const;

 private:
  class Reader;
  std::shared_ptr<Reader> reader_;
  std::thread thread_;
};

}  // namespace gpurun
