#pragma once

#include "config/policy.hpp"
#include "state/job_state.hpp"

namespace gpurun {

// What to do while the job runs. These functions only return commands; the attempt carries them out.

/// Shows a finding to the user at once.
struct Annotate {
  Finding finding;
  /// It would have ended the job, but the policy only observes.
  bool would_kill = false;
};

/// Tells the other members not to wait for this one, whose part of the job goes on.
struct Stay {};

/// The first alternative means that nothing is to be done.
using Command = std::variant<std::monostate, Annotate, Kill, Stay>;

/// Whether a finding is grounds for ending the job. Heeding `observe` is left to the caller.
bool calls_for_kill(const Policy& policy, const Finding& finding);

Command react_to_finding(const Policy& policy, const JobState& state, const Finding& finding);

/// A silent host is grounds for ending the job only once every rank that needed it has failed. Its launcher
/// would wait for that host for minutes.
Command react_to_silence(const Policy& policy, const JobState& state);

/// Once another member's part has failed, the ranks here may be unable to finish. Ask whenever something has
/// happened, and at each of the `stranding_times`.
Command react_to_members(const Policy& policy, const JobState& state);

/// Seconds into the attempt.
std::vector<Seconds> stranding_times(const JobState& state);

}  // namespace gpurun
