#pragma once

#include "base/text.hpp"
#include "model/job_spec.hpp"

namespace gpurun {

/// Makes the launcher pass these variables to ranks on other hosts, where it would not by itself.
void forward_variables(JobSpec& job, const Strings& names);

}  // namespace gpurun
