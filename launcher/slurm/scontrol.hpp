#pragma once

#include "base/duration.hpp"
#include "base/text.hpp"
#include "model/job_spec.hpp"

namespace gpurun {

/// The name for the functions below. For a task of an array it is `ARRAY_TASK`: one task has the array's own
/// number, by which scontrol would act on them all. It may ask Slurm.
std::string scontrol_job_id(const JobSpec& job);

/// Where a running job's batch script is; empty if there is no such job, or no Slurm.
std::string batch_host_of(const std::string& job);
/// What the job's processes have in SLURM_JOB_ID. For a task of an array, such as `7_2`, it is another
/// number.
std::string own_number_of(const std::string& job);

/// Until the job's time limit; nothing if it has none, or Slurm does not say.
std::optional<Seconds> time_left_of(const std::string& job);
/// Why a job must not be requeued now: it has been cancelled, or something else has requeued it. Empty if it
/// may be.
std::string why_not_running(const std::string& job, int restarts);

/// Each returns what went wrong, or nothing.
std::string requeue_job(const std::string& job);
/// For a job that waits in the queue. The nodes that it excludes already stay so.
std::string exclude_node(const std::string& job, const std::string& node);
std::string drain_node(const std::string& node, const std::string& reason);
std::string comment_on_job(const std::string& job, const std::string& comment);

}  // namespace gpurun
