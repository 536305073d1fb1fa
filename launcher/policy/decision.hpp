#pragma once

#include <map>

#include "model/finding.hpp"
#include "model/job_spec.hpp"
#include "policy/policy.hpp"

namespace gpurun {

/// Whether a finding, seen while the job runs, is grounds for ending it. `observe` is the caller's to heed.
bool calls_for_kill(const Policy& policy, const Finding& finding);

/// How a failed attempt ended.
struct FailedAttempt {
  int number = 1;
  /// Empty for a start-up failure.
  std::string why_not_startup;
  bool stopped_from_outside = false;
  bool wholly_gone = true;
  bool stdin_rewound = true;
  bool reader_left = false;
  bool ranks_have_agent = false;
  bool is_mpi_rank = false;
  /// Other ranks run outside this gpurun, and would not follow a correction.
  bool is_part_of_job = false;
};

/// The retries so far that each entry granted, by the entry's position.
using RetryCounts = std::map<std::size_t, int>;

struct Decision {
  bool retry = false;
  JobSpec next;
  /// The corrections that `next` adds.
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
                const RetryCounts& counts);

/// Completes "retrying with …".
std::string describe(const Correction& correction);

}  // namespace gpurun
