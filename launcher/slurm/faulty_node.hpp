#pragma once

#include "model/finding.hpp"
#include "model/job_spec.hpp"

namespace gpurun {

/// Slurm's name for the node where the cause arose. Empty unless that is known to be one of the job's.
std::string faulty_node(const Finding& cause, const JobSpec& job);

}  // namespace gpurun
