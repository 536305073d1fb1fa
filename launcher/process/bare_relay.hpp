#pragma once

#include <memory>
#include <string_view>

#include "process/crash_guard.hpp"
#include "process/job.hpp"
#include "process/job_output.hpp"

namespace gpurun {

/// The first argument of a gpurun that only relays: after a crash, or for a job's background processes.
constexpr std::string_view bare_relay_flag = "--internal-relay";

/// Arranges that a bare relay sees this job through if gpurun crashes.
std::unique_ptr<CrashGuard> guard_against_crash(const Job& job, const JobOutput& output, Seconds grace,
                                                const std::string& scratch_folder);

/// Leaves a process behind to relay for those that can still write, if there are any.
void leave_relay_behind(const JobOutput& output);

/// The bare relay's `main`; `arguments` follow the flag.
int run_bare_relay(const Strings& arguments);

}  // namespace gpurun
