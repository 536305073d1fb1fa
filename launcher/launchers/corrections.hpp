#pragma once

#include "launchers/correction_kinds.hpp"

namespace gpurun {

/// Whether the script itself set the correction's one variable: its `from` is not what the job was given.
bool overrides_script(const JobSpec& job, const Correction& correction);

/// Whether the correction holds only for the GPUs of the host that proposed it.
bool depends_on_gpus(const Correction& correction);

/// The job with the correction's edits made, and with the correction on its list.
/// Nothing if that would change nothing: it is in force already, or needs an agent that the ranks don't have.
std::optional<JobSpec> with_correction(const JobSpec& job, const Correction& correction, bool has_agent);

}  // namespace gpurun
