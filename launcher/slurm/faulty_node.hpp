#pragma once

#include "model/finding.hpp"
#include "model/job_spec.hpp"

namespace gpurun {

/// Slurm's name for the node where the cause arose. Empty unless that is known to be one of the job's.
std::string faulty_node(const Finding& cause, const JobSpec& job);

/// Whether a Slurm host list, such as `gpu[07-09,12],cpu1`, holds the name.
bool is_in_host_list(std::string_view name, std::string_view list);

}  // namespace gpurun
