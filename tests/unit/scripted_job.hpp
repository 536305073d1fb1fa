#pragma once

#include "state/job_state.hpp"

namespace gpurun {

/// A job's state, built from observations at chosen times. Rank N has the pid 100 + N.
struct ScriptedJob {
  explicit ScriptedJob(const std::string& command = "python train.py", bool runs_script = false)
      : state{.spec = {split(command, ' ')}, .runs_script = runs_script, .host = "node0"} {
    state.apply({seen::JobStarted(), {.pid = first_pid}});
  }

  ScriptedJob& at(Seconds time, seen::What what = {}) {
    state.apply({.what = std::move(what), .time = time});
    return *this;
  }

  ScriptedJob& rank(int rank, Seconds time, seen::What what, const std::string& host = {}) {
    const Event record{.rank = rank, .pid = pid_of(rank), .host = host.empty() ? "node0" : host};
    state.apply({std::move(what), {host, pid_of(rank)}, std::make_shared<Event>(record), time});
    return *this;
  }

  /// The rank starts, and calls init_process_group.
  ScriptedJob& starts(int number, int world, Seconds time = 1, pid_t launcher = 0) {
    rank(number, time, seen::Hello{.parent = first_pid, .launcher = launcher, .uses_torch = true});
    return rank(number, time, seen::Calling{world});
  }

  static pid_t pid_of(int rank) { return 100 + rank; }
  static constexpr pid_t first_pid = 10;

  JobState state;
};

}  // namespace gpurun
