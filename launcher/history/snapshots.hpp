#pragma once

#include <functional>

#include "base/text.hpp"
#include "model/status.hpp"

namespace gpurun {

/// Where a running gpurun keeps its status, so that any host which shares the state folder can read it. Empty
/// without a home.
std::string snapshot_path(const std::string& run_id);

/// Removes those that killed gpuruns left long ago.
void forget_old_snapshots();

/// The record in the newest snapshot that `fits`.
std::optional<RunRecord> find_snapshot(const std::function<bool(const RunRecord&)>& fits);

/// One of a run that is over.
Status status_of(RunRecord run);

/// Every run that the user has, running or not, the oldest first. `strip` is called on each, to save memory.
std::vector<Status> all_runs(const std::function<void(const std::string&)>& warn,
                             const std::function<void(Status&)>& strip);

/// `name` is the start or end of a run's id, its gpurun's pid, a Slurm job's id or a report's file. Without
/// one, it is the newest run that is running, or else the last. Throws a UserError.
Status find_run(const std::string& name);

}  // namespace gpurun
