#pragma once

#include "config/policy.hpp"
#include "process/spawn.hpp"

namespace gpurun {

/// Slurm's Prolog, Epilog and HealthCheckProgram. Checks the job's GPUs, or all where Slurm names none, and
/// the node. Drains it and returns true for a fault that the policy lists under `drain`; only logs any other.
bool check_node(const Policy& policy, const Environment& env);

/// To standard error and syslog, since Slurm keeps no hook's output.
void log_for_admin(const std::string& text);

}  // namespace gpurun
