#pragma once

#include "model/finding.hpp"
#include "model/job_spec.hpp"

namespace gpurun {

/// Where `accelerate config` saves its answers for this job's user.
std::string default_accelerate_config(const JobSpec& job);

/// The file's values by the names of their flags, as `flag_name` spells them. A file that can't be read has
/// none: accelerate will say what is wrong with it.
Fields read_accelerate_config(const std::string& path);

}  // namespace gpurun
