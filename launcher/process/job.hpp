#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "process/keeper.hpp"
#include "process/proc.hpp"
#include "process/signal_inbox.hpp"
#include "process/witness.hpp"

namespace gpurun {

/// The processes of one attempt: their status, and the signals on their way to them.
class Job {
 public:
  /// Starts the job under a keeper. Throws if gpurun can't fork; see `start_error` for the job's own.
  Job(EventLoop& loop, SignalInbox& inbox, const SpawnRequest& request, const std::string& scratch_folder);
  /// Takes over a running job from a gpurun that crashed.
  Job(EventLoop& loop, SignalInbox& inbox, pid_t pid, Keeper keeper, Witness witness);
  /// Whatever still runs is left running.
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// From now on, what still runs outlives gpurun.
  void release() { keeper_.release(); }

  /// errno if the command could not be run, else 0.
  [[nodiscard]] int start_error() const { return start_error_; }
  [[nodiscard]] pid_t pid() const { return pid_; }
  /// The wait status of the first process, once it has ended.
  [[nodiscard]] std::optional<int> status() const { return status_; }
  /// The first process has ended, and every descendant too.
  [[nodiscard]] bool is_gone() const;
  /// Parents first.
  [[nodiscard]] std::vector<ProcessInfo> processes() const;
  /// The last stop signal that went to the job's whole group, or 0.
  [[nodiscard]] int group_stop_signal() const { return group_stop_signal_; }
  void forget_stop() { group_stop_signal_ = 0; }
  [[nodiscard]] const Keeper& keeper() const { return keeper_; }
  [[nodiscard]] const Witness& witness() const { return witness_; }

  /// Who gets SIGUSR1 and SIGUSR2 if the first process has no handler. If unset, that process does.
  std::function<std::vector<pid_t>()> find_ranks;
  /// Its handlers for them are the agent's, and only keep it alive.
  bool first_is_shielded = false;
  /// Called before SIGWINCH is passed on. Returns whether the job's terminal changed its size.
  std::function<bool()> on_resize;

 private:
  void listen();
  void read_reports();
  void on_child(pid_t pid, int wait_status);
  void on_signal(int signal);
  void forward_held_signals();
  void forward(int signal, const ProcessInfo& first);
  void suspend_with_job();

  EventLoop& loop_;
  SignalInbox& inbox_;
  Keeper keeper_;
  Witness witness_;
  pid_t pid_ = -1;
  double started_ = seconds_since_boot();
  int start_error_ = 0;
  std::optional<int> status_;
  bool empty_ = false;
  bool keeper_lost_ = false;
  bool paused_ = false;
  bool suspend_requested_ = false;
  int group_stop_signal_ = 0;
  std::vector<int> held_signals_;
  EventLoop::Subscription reports_;
  EventLoop::Subscription hold_timer_;
};

}  // namespace gpurun
