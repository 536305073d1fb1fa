#pragma once

#include <sys/types.h>

#include "model/event.hpp"
#include "model/job_spec.hpp"

namespace gpurun {

/// A launcher in a script that has failed, or was asked to, and waits to hear whether it starts again.
/// restart.py is the other side.
struct Hold {
  pid_t pid = 0;
  pid_t parent = 0;
  /// As it was started.
  JobSpec spec;
  /// That it would exit with; 0 if it was asked to hold.
  int status = 0;
  /// By descriptor: the inodes of the pipes and sockets that it was given to read.
  std::map<int, ino_t> inputs;
};

/// Nothing for a garbled record.
std::optional<Hold> read_hold(const Event& record);
/// The answer that has the launcher start again as `spec`.
std::string spell_restart(const JobSpec& spec);

}  // namespace gpurun
