#pragma once

#include "history/history.hpp"
#include "model/job_spec.hpp"
#include "policy/policy.hpp"

namespace gpurun {

/// The record of a run that starts now. After a requeue it goes on from that of the job's last start,
/// which is found in the `--report` file or the history.
RunRecord open_record(const Policy& policy, const JobSpec& job, std::optional<int> member);

/// Writes the `--report` file and the history's entry. Returns a warning for each that failed.
Strings save_record(const Policy& policy, const JobSpec& job, RunRecord& run);

}  // namespace gpurun
