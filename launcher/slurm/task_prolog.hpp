#pragma once

#include "config/policy.hpp"
#include "model/job_spec.hpp"

namespace gpurun {

/// The `export`, `unset` and `print` lines for a task with these variables. No failure has been seen yet,
/// so it corrects only settings that cannot work as they are.
std::string task_prolog_lines(const Policy& policy, const JobSpec& task);

}  // namespace gpurun
