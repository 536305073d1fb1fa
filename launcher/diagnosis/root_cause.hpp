#pragma once

#include <vector>

#include "model/run_record.hpp"

namespace gpurun {

/// Picks the one finding that the others follow from; docs/diagnosis.md gives the rules.
/// There is no cause unless some finding shows a failure. `findings` are in order of arrival.
Diagnosis find_root_cause(const std::vector<Finding>& findings);

/// The findings worth listing for a job that did not fail.
Diagnosis without_cause(const std::vector<Finding>& findings);

/// A rank that has the error itself is no victim of it.
void drop_culprits_from_victims(Finding& cause);

/// Applies what a plugin knows about the cause.
void refine(Finding& cause, const Finding& refinement);

/// Fills in the summary and the advice from the catalogue where the detector gave none.
void complete(Finding& finding);

}  // namespace gpurun
