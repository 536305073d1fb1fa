#pragma once

#include <sys/resource.h>

#include <csignal>
#include <vector>

namespace gpurun {

/// What gpurun was started with and changes for itself, kept so that the job starts with the original.
class InheritedState {
 public:
  /// Call once, before anything opens a file or starts a thread. It blocks the signals that gpurun
  /// reads from a descriptor, and keeps closed standard descriptors from being reused.
  static void capture();
  static const InheritedState& get();

  /// For a child between fork and exec.
  void restore() const;
  /// For a command that runs no job, and should die of Ctrl-C like any other.
  void unblock_signals() const { sigprocmask(SIG_SETMASK, &mask_, nullptr); }
  [[nodiscard]] const std::vector<int>& descriptors() const { return descriptors_; }
  [[nodiscard]] bool was_open(int fd) const;
  [[nodiscard]] bool ignored(int signal) const { return sigismember(&ignored_, signal) == 1; }

 private:
  sigset_t mask_{};
  sigset_t ignored_{};
  rlimit open_files_{};
  std::vector<int> descriptors_;
};

/// The signals that gpurun passes on to the job.
sigset_t forwarded_signals();

}  // namespace gpurun
