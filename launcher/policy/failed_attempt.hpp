#pragma once

#include "config/policy.hpp"
#include "model/causes.hpp"
#include "model/ending.hpp"
#include "state/job_state.hpp"

namespace gpurun {

/// What bears on whether a failed attempt may be repeated. Each text is a reason to show to the user.
struct FailedAttempt {
  /// Why it is past its start-up; empty for a failure of start-up.
  std::string why_not_startup;
  /// What it changed, or why that can't be known; empty if it is shown to have changed nothing.
  std::string changed;
  /// The input that it took and that can't be put back; empty if there is none.
  std::string drained;
  bool stopped_from_outside = false;
  bool wholly_gone = true;
  /// All that may be left of it is on hosts that give no answer.
  bool only_lost_hosts_remain = false;
  /// A gpurun inside the job has retried, and given up.
  bool was_retried_inside = false;
  bool reader_left = false;
  bool ranks_have_agent = false;
  bool is_mpi_rank = false;
  /// Why the ranks that run outside this gpurun would not follow a retry; empty if there are none, or
  /// they would.
  std::string why_others_stay;
  /// There may be ranks on other hosts than the one whose GPUs were probed.
  bool may_span_hosts = false;
  bool is_batch_job = false;
  /// Takes the place of `why_not_startup` if the cause turns out to be another member's.
  std::string why_not_at_start;
};

FailedAttempt assess(const Policy& policy, const JobState& state, const Ending& end,
                     const Diagnosis& diagnosis);

/// Why a failure at `time` can't be called a failure of start-up; empty if it may be one.
std::string why_not_startup(const JobState& state, CauseTraits cause, Seconds time);

/// Why starting again what made these changes could repeat something; empty if it could not.
std::string why_changed(const Changes& changes, CauseTraits cause);

}  // namespace gpurun
