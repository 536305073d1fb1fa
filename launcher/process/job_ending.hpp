#pragma once

#include <set>

#include "process/job.hpp"

namespace gpurun {

/// Ends processes of a job, from the top down so that each process gets SIGTERM once: a launcher
/// passes it on itself. Orphans get it as they appear, everyone else after half the grace.
class JobEnding {
 public:
  struct Terms {
    Seconds grace = 0;
    /// Whether SIGKILL follows when the grace is over.
    bool kills = true;
    /// The first process has had its signal from someone else.
    bool first_is_told = false;
    bool is_whole_job = true;
  };

  /// Those that are still to be ended, parents first.
  using Targets = std::function<std::vector<ProcessInfo>()>;

  JobEnding(EventLoop& loop, Job& job, const Terms& terms, Targets targets);

  /// None was left at the last look.
  [[nodiscard]] bool is_done() const { return is_done_; }
  /// Sends SIGKILL from now on.
  void hurry();
  /// Some process has outlived SIGKILL for a long time: it is stuck in the kernel, or not ours to kill.
  [[nodiscard]] bool gave_up() const;

 private:
  void sweep();

  EventLoop& loop_;
  Job& job_;
  Terms terms_;
  Targets targets_;
  bool is_done_ = false;
  Seconds started_ = monotonic_now();
  std::optional<Seconds> killing_since_;
  std::set<pid_t> told_;
  EventLoop::Subscription timer_;
};

}  // namespace gpurun
