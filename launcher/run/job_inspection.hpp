#pragma once

#include "process/proc.hpp"
#include "state/job_state.hpp"

namespace gpurun {

bool includes(const std::vector<ProcessInfo>& processes, pid_t pid);

/// Whether one of them is a launcher such as srun, whose ranks are not its descendants.
bool runs_daemons_launcher(const std::vector<ProcessInfo>& processes);

/// The ranks among the job's processes: those that the agent knows, and the topmost that were started
/// with a rank of their own.
std::vector<pid_t> ranks_among(const std::vector<ProcessInfo>& processes, std::vector<pid_t> known,
                               pid_t first);

/// True if waiting longer for the agent is pointless: the job runs no Python, or runs it in a way
/// that skips the agent.
bool lacks_agent(const std::vector<ProcessInfo>& processes, const JobState& state);

}  // namespace gpurun
