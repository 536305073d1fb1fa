#pragma once

#include <optional>
#include <vector>

#include "process/oom_counter.hpp"
#include "process/proc.hpp"
#include "run/rank_registry.hpp"

namespace gpurun {

/// The ranks among the job's processes: those that the agent knows, and the topmost that were started
/// with a rank of their own.
std::vector<pid_t> ranks_among(const std::vector<ProcessInfo>& processes, std::vector<pid_t> known,
                               pid_t first);

/// True if waiting longer for the agent is pointless: the job runs no Python, or runs it in a way
/// that skips the agent.
bool lacks_agent(const std::vector<ProcessInfo>& processes, const RankRegistry& ranks);

/// How an attempt ended. Times are seconds into it.
struct Ending {
  int wait_status;
  int stop_signal;
  std::optional<Finding> kill_reason;
  std::vector<Evidence> last_lines;
  Seconds time;
  /// When the stop signal came.
  Seconds stopped_at = 0;
};

/// Whether the job went on after the stop signal, and then ended in a way of its own.
bool outlived_stop(const Ending& end, const std::vector<Finding>& findings);

/// Adds what only a live run knows: the job's own status, a stop, gpurun's kill, the kernel's OOM kills.
void add_findings_for_end(const Ending& end, const OomCounter& oom_counter, std::vector<Finding>& findings);

}  // namespace gpurun
