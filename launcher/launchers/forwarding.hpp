#pragma once

#include "base/text.hpp"
#include "model/job_spec.hpp"

namespace gpurun {

/// Makes the launcher pass these variables to ranks on other hosts, where it would not by itself.
void forward_variables(JobSpec& job, const Strings& names);

/// Whether the command tells its launcher, by name, to pass this variable on to other hosts.
bool forwards_variable(const JobSpec& job, const std::string& name);

}  // namespace gpurun
