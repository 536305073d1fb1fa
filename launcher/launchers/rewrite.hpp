#pragma once

#include <optional>
#include <string>

#include "model/job_spec.hpp"

namespace gpurun {

/// The ids of corrections to values that are written in the script, or that differ from rank to rank.
const std::vector<std::string>& agent_corrections();

/// With a `from` that the environment doesn't show, the script set the variable itself.
bool overrides_script(const JobSpec& job, const Correction& correction);

/// The job with a correction written into its command line and environment, and recorded for the agent.
/// Nothing if the correction could change nothing: it is in force already, or needs an agent that the
/// ranks don't have.
std::optional<JobSpec> with_correction(const JobSpec& job, const Correction& correction,
                                       bool ranks_have_agent);

/// A policy's change to one flag. `change` is a value, `halve`, `double`, `add` or `remove`.
struct ArgumentEdit {
  std::string flag;
  std::string change;
};

/// Changes the command, and returns what was done as a correction. Nothing, and no change, if it
/// can't be done: there is no such flag to halve, or its value is already 1.
std::optional<Correction> edit_argument(std::vector<std::string>& command, const ArgumentEdit& edit);

}  // namespace gpurun
