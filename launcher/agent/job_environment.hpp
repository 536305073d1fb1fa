#pragma once

#include <map>
#include <string>

#include "model/job_spec.hpp"

namespace gpurun {

struct Additions {
  int attempt = 1;
  /// Empty for no agent.
  std::string agent_socket;
  /// Empty to leave NCCL's logging alone.
  std::string nccl_log_folder;
};

/// The job's variables and the few that gpurun adds; docs/job.md lists them.
std::map<std::string, std::string> job_environment(const JobSpec& job, const Additions& additions);

}  // namespace gpurun
