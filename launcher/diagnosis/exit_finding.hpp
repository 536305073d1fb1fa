#pragma once

#include <optional>
#include <string>

#include "model/finding.hpp"

namespace gpurun {

/// What an exit status alone shows. `code` is negative for a signal, as launchers print it.
/// `who` is "the job", "rank 3" or `some_rank`.
Finding finding_for_exit(int code, const std::string& who);

/// "SIGSEGV" for 11, by Linux's numbers.
std::string signal_name(int signal);

/// The reason for a death by SIGKILL.
Finding finding_for_oom_kill(const Evidence& evidence);

/// For a job that ended in one of Slurm's states other than COMPLETED. `status` is 0 if it is not known.
Finding finding_for_scheduler(const std::string& state, int status);

}  // namespace gpurun
