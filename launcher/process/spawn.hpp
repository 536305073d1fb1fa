#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/ending.hpp"

namespace gpurun {

using Environment = std::map<std::string, std::string>;

Environment current_environment();

enum class Kinship {
  /// Starts as it would have in gpurun's place: same group, descriptors, signals and limits.
  job,
  /// A user's hook: gpurun's original signals and limits, in a session of its own.
  hook,
  /// One of gpurun's own processes: in a session of its own, and deaf to the signals meant for the job.
  helper,
};

struct SpawnRequest {
  Strings command;
  Environment env;
  Kinship kinship = Kinship::helper;
  /// Pairs of our descriptor and the number that it gets in the child. Only a job inherits others.
  std::vector<std::pair<int, int>> descriptors;
  /// What to run, if not `command[0]` looked up in PATH.
  std::string executable;
};

struct Spawned {
  pid_t pid = -1;
  int error = 0;  ///< errno, if there is no process.
};

/// Starts a child with Boost.Process. The caller must reap it: Boost's handle would miss the orphans that
/// gpurun adopts, and would kill a job that is meant to outlive it.
/// As in a shell, a script without `#!` is run by /bin/sh.
Spawned spawn(const SpawnRequest& request);

/// `fork`, for a child that will call `spawn`, whatever other threads are doing.
pid_t fork_to_spawn();

/// The file that execvp would run or, failing that, one that it would find and be refused.
std::optional<std::string> find_program(const std::string& name, const Environment& env);

/// Kills a child, unless it has ended, and reaps it. It waits only a moment, since a process that is stuck in
/// a driver outlives SIGKILL.
void end_child(pid_t pid, bool with_its_group = false);

/// Renames a forked copy of gpurun, so that `ps` tells it apart and `pkill gpurun` passes it by.
void set_process_title(const char* name, const std::string& title);

}  // namespace gpurun
