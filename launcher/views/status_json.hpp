#pragma once

#include "model/status.hpp"

namespace gpurun {

/// For `status --json`, and for the snapshot that a running gpurun keeps. docs/watching.md describes it.
std::string json_status(const Status& status, int indent);

/// Throws a UserError that calls it `name`.
Status parse_status(std::string_view text, const std::string& name);

}  // namespace gpurun
