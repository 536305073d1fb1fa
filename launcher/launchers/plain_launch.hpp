#pragma once

#include "base/text.hpp"

namespace gpurun {

/// Whether the command only starts a Python program: directly, through programs such as `env` or `srun` that
/// do nothing else, or as the one simple command of `sh -c`. Starting it again then repeats no other work.
bool is_plain_launch(const Strings& command);

}  // namespace gpurun
