#pragma once

#include "base/yaml_value.hpp"
#include "model/job_spec.hpp"

namespace gpurun {

/// Reads a value of `apply`: `NAME=VALUE` for a variable that the script may not override, or one of the
/// agent's corrections as `ID` or `ID:FROM->TO`. Throws a UserError.
Correction read_preset(const YamlValue& word);

/// The values of `apply` that have the agent make this correction of `job`; none if the command line and
/// the environment are enough.
Strings presets_for(const Correction& correction, const JobSpec& job);

}  // namespace gpurun
