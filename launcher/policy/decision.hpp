#pragma once

#include "config/policy.hpp"
#include "model/job_spec.hpp"
#include "model/run_record.hpp"
#include "policy/failed_attempt.hpp"

namespace gpurun {

// What to do after an attempt has failed.

/// Counts a failed attempt, in which the launcher restarted its ranks `restarts` times. One whose starts
/// each ran well for `refill-after` wipes out what came before. Where it is known whether it `has_advanced`,
/// that decides in place of its time.
void charge(Budget& budget, const Policy& policy, const AttemptRecord& attempt, int restarts,
            std::optional<bool> has_advanced = {});

/// The command for what follows a failed attempt.
struct Decision {
  bool retry = false;
  /// The retry is Slurm's to make.
  bool requeue = false;
  JobSpec next;
  /// The corrections that `next` adds. Without a retry, the user may want to run `next` by hand.
  std::vector<Correction> added;
  Seconds backoff = 0;
  std::size_t entry = 0;
  /// The source of the entry that asked for the retry; empty for gpurun's own repair.
  std::string asked_by;
  /// Why there is no retry, if a user might expect one.
  std::string reason;
  /// What the user could add to get a retry.
  Strings offers;
};

/// docs/retries.md has the rules. Heeding `observe` is left to the caller.
Decision decide(const Policy& policy, const JobSpec& job, const Finding& cause, const FailedAttempt& attempt,
                const Budget& budget);

/// For a cause that blames a node, under `--spares`: a new step if there is a spare, or else a requeue.
Decision decide_for_node(const Policy& policy, const JobSpec& job, const Finding& cause,
                         FailedAttempt attempt, const Budget& budget, bool has_spare);

/// For a job that was stopped, or has stopped, as its time limit came near.
Decision decide_at_time_limit(const Policy& policy, const JobSpec& job, const FailedAttempt& attempt,
                              const Budget& budget);

}  // namespace gpurun
