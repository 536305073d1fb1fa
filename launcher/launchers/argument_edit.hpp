#pragma once

#include "model/job_spec.hpp"

namespace gpurun {

/// A policy's change to one flag. `change` is a value, `halve`, `double`, `add` or `remove`.
struct ArgumentEdit {
  std::string flag;
  std::string change;
};

/// Changes the command, and returns what was done as a correction. Nothing, and no change, if it
/// can't be done: there is no such flag to halve, or its value is already 1.
std::optional<Correction> edit_argument(std::vector<std::string>& command, const ArgumentEdit& edit);

}  // namespace gpurun
