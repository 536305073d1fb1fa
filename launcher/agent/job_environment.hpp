#pragma once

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

/// The job with the few variables that gpurun adds, which docs/job.md lists. On a retry, its launcher is
/// told to pass the corrections on to other hosts.
JobSpec with_additions(const JobSpec& job, const Additions& additions);

}  // namespace gpurun
