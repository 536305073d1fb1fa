#pragma once

#include <cstddef>

#include "launchers/launch.hpp"

namespace gpurun {

/// Fills in `launch` from the flags after `job.command[program]`, and from torchrun's PET_ variables.
void read_torchrun_flags(const JobSpec& job, std::size_t program, Launch& launch);

}  // namespace gpurun
