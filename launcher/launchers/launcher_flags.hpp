#pragma once

#include <cstddef>

#include "launchers/launch.hpp"

namespace gpurun {

/// Fills in `launch` from the flags of its launcher, which is `job.command[launch.program]`.
void read_launcher_flags(const JobSpec& job, Launch& launch);

/// The first name in a Slurm host list: `gpu[07-09,12],cpu1` gives `gpu07`.
std::string first_host_in(std::string_view list);

}  // namespace gpurun
