#pragma once

#include "model/job_spec.hpp"
#include "model/run_record.hpp"
#include "policy/policy.hpp"

namespace gpurun {

/// Whether a finding, seen while the job runs, is grounds for ending it. `observe` is the caller's to heed.
bool calls_for_kill(const Policy& policy, const Finding& finding);

/// How a failed attempt ended.
struct FailedAttempt {
  /// Empty for a start-up failure.
  std::string why_not_startup;
  /// What it changed, or why that can't be known; empty if it is shown to have changed nothing.
  std::string changed;
  /// The input that it took and that can't be put back; empty if there is none.
  std::string drained;
  bool stopped_from_outside = false;
  bool wholly_gone = true;
  /// A gpurun inside the job has retried, and given up.
  bool was_retried_inside = false;
  bool reader_left = false;
  bool ranks_have_agent = false;
  bool is_mpi_rank = false;
  /// Why the ranks that run outside this gpurun would not follow a retry; empty if there are none, or
  /// they would.
  std::string why_others_stay;
  /// The ranks may be on hosts whose GPUs gpurun can't see.
  bool may_be_remote = false;
  bool is_batch_job = false;
};

/// Counts a failed attempt, in which the launcher restarted its ranks `restarts` times. One whose starts
/// each ran well for `refill-after` wipes out what came before.
void charge(Budget& budget, const Policy& policy, const AttemptRecord& attempt, int restarts);

struct Decision {
  bool retry = false;
  /// The retry is Slurm's to make.
  bool requeue = false;
  JobSpec next;
  /// The corrections that `next` adds. Without a retry, the user may want to run `next` by hand.
  std::vector<Correction> added;
  Seconds backoff = 0;
  std::size_t entry = 0;
  /// For a retry, what it changes; otherwise why there is none, if a user might expect one.
  std::string reason;
  /// What the user could add to get a retry.
  Strings offers;
};

/// "When gpurun may act", for retries. Pure; `observe` is the caller's to heed.
Decision decide(const Policy& policy, const JobSpec& job, const Finding& cause, const FailedAttempt& attempt,
                const Budget& budget);

}  // namespace gpurun
