#pragma once

#include <functional>

#include "model/ending.hpp"
#include "state/job_state.hpp"

namespace gpurun {

// The only way from findings to a cause. `findings` are always in order of arrival.

/// Lets the plugins add what they know to the cause that was chosen. May be empty.
using Refiner = std::function<void(Finding& cause)>;

/// For saved logs. There is no cause unless some finding shows a failure.
Diagnosis diagnose(const std::vector<Finding>& findings, const Refiner& refine);

/// For an attempt that gpurun has watched, which adds what no log shows: the exit status, a stop, gpurun's
/// own kill, and how far each rank had got. There is a cause only if it failed.
Diagnosis diagnose(const JobState& state, const Ending& end, std::vector<Finding> findings,
                   const Refiner& refine);

/// For a job with several members: the one among their causes, the earliest first, that the others follow
/// from. Its `order` is its position among them, from 1.
Finding diagnose_together(std::vector<Finding> causes);

}  // namespace gpurun
