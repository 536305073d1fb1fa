#pragma once

#include "config/policy.hpp"
#include "history/history.hpp"
#include "model/job_spec.hpp"

namespace gpurun {

/// The record of a run that starts now. After a requeue it goes on from that of the job's last start,
/// which is found in the `--report` file or the history.
RunRecord open_record(const Policy& policy, const JobSpec& job, std::optional<int> member);

/// Removes an older run's `--report` file. Call it after `open_record`, which may need that file.
void clear_report(const Policy& policy);

/// Writes or replaces the `--report` file and the history's entry. Returns a warning for each that failed.
/// A record that is still `running` gets no warnings, and does not go to a pipe, which can't take it back.
Strings save_record(const Policy& policy, const JobSpec& job, const RunRecord& run);

}  // namespace gpurun
