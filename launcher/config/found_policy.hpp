#pragma once

#include "config/layers.hpp"

namespace gpurun {

/// A policy that was only found in the working folder may have come with a clone. This takes out what could
/// run code, load code, set variables or name a file to write, and adds each such key to `skipped`.
void disarm(std::vector<Setting>& settings, std::vector<PolicyEntry>& entries, Strings& skipped);

/// The one warning about them.
std::string describe_skipped(const std::string& file, const Strings& skipped);

}  // namespace gpurun
