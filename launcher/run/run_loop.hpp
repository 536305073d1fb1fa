#pragma once

#include "config/policy.hpp"
#include "detect/detector_catalog.hpp"

namespace gpurun {

/// Runs the command, with as many attempts as the policy grants, and returns gpurun's exit status.
/// `flags` are gpurun's own, as given. InheritedState must have been captured.
int run_job(const Policy& policy, DetectorCatalog& catalog, const Strings& command, const Strings& flags);

}  // namespace gpurun
