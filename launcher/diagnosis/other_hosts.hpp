#pragma once

#include "model/run_record.hpp"
#include "state/job_state.hpp"

// What the state says of hosts that are silent, or were never heard.

namespace gpurun {

/// `node.lost`, if a host whose ranks were running gives no answer. That alone proves nothing: it may be only
/// gpurun's channel that is cut.
std::optional<Finding> find_lost_host(const JobState& state);

/// Slurm's name for a node that is still heard, or else for one of the allocation that is not known to be
/// silent.
std::string likely_living_node(const JobState& state);

/// Makes such a host the cause of a failure that has no better one. `signalled`: a stop signal came to
/// gpurun.
void blame_lost_host(const JobState& state, bool signalled, Diagnosis& diagnosis);

/// The part of the job that gpurun knows only by its output, as "ranks 2-3 on node1". Empty if no such part
/// is known. `runs_python`: the job is known to have got far enough for an agent to speak.
std::string unseen_part(const JobState& state, bool runs_python);

}  // namespace gpurun
