#pragma once

#include <csignal>
#include <functional>

#include "base/descriptor.hpp"
#include "process/event_loop.hpp"

namespace gpurun {

/// SIGINT, SIGTERM, SIGHUP and SIGQUIT: someone wants the job to end.
bool is_stop_signal(int signal);

/// Receives gpurun's signals and reaps its children, for the whole run. Every child is reaped here,
/// since gpurun also adopts orphans.
class SignalInbox {
 public:
  explicit SignalInbox(EventLoop& loop);

  /// The stop signal in force, or 0. One that gpurun was told to ignore (nohup) doesn't count.
  [[nodiscard]] int stop_signal() const { return stop_signal_; }
  [[nodiscard]] int stop_count() const { return stop_count_; }
  [[nodiscard]] bool got_sigterm() const { return stop_signal_ == SIGTERM; }
  /// The stop was a key pressed at the terminal.
  [[nodiscard]] bool stopped_from_terminal() const { return from_terminal_; }
  /// When the last one came, on the monotonic clock.
  [[nodiscard]] Seconds stopped_at() const { return stopped_at_; }
  void count_as_stop(int signal);
  /// The job has survived it.
  void forget_stop();
  /// Handles what has arrived, without waiting.
  void collect();

  /// Any may be empty. The first two are the running job's.
  std::function<void(int signal)> on_signal;
  std::function<void(pid_t pid, int wait_status)> on_child;
  std::function<void(pid_t pid, int wait_status)> on_other_child;

 private:
  Descriptor signals_;
  EventLoop::Subscription watch_;
  int stop_signal_ = 0;
  int stop_count_ = 0;
  bool from_terminal_ = false;
  Seconds stopped_at_ = 0;
};

/// Stops gpurun as Ctrl-Z would, and returns when it is continued.
void suspend_self();
/// Dies of `signal`, which is blocked.
void die_of(int signal);

}  // namespace gpurun
