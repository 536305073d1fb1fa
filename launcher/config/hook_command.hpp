#pragma once

#include "base/yaml_value.hpp"

namespace gpurun {

/// The words of an entry's `run`. A program or script that lies beside the policy gets its full path.
Strings read_hook_command(const YamlValue& run);

/// Why such a command can't be started from this folder, as far as that shows; empty if it can.
std::string hook_problem(const Strings& command);

}  // namespace gpurun
