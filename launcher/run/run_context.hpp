#pragma once

#include "detect/detector_catalog.hpp"
#include "policy/decision.hpp"
#include "process/descriptor_guard.hpp"
#include "run/console.hpp"
#include "run/team.hpp"

namespace gpurun {

/// What lasts for a whole run.
struct RunContext {
  const Policy& policy;
  DetectorCatalog& catalog;
  EventLoop& loop;
  SignalInbox& inbox;
  Console& console;
  Team& team;
  const DescriptorGuard& descriptors;
  /// Takes each new finding of a running attempt.
  std::function<void(const Finding&)> on_finding;

  /// Waits for `condition` without limit or, once a stop has come, for the grace at most.
  bool wait_out(const std::function<bool()>& condition) const {
    loop.run_until([&] { return condition() || inbox.stop_signal() != 0; });
    // Even with no grace, output that a reader is ready for gets through.
    constexpr Seconds moment = 0.2;
    return loop.run_until(condition, std::max(policy.grace, moment));
  }
};

/// How the job ended or, in a script, one launcher.
struct AttemptResult {
  AttemptRecord record;
  /// errno if the command could not be run at all.
  int start_error = 0;
  /// The signal that ended the job's first process, or 0.
  int signal = 0;
  bool killed = false;
  /// A stop signal came, but the job went on, and ended in a way of its own.
  bool outlived_stop = false;
  int write_error = 0;
  bool mid_line = false;
  FailedAttempt facts;
  /// How often torchrun started the ranks again.
  int restarts = 0;

  /// For a job with several members: whether this one needs the others, whether it was ended for another's
  /// failure, and what takes the place of `why_not_startup` if the cause is another's.
  bool is_bound = false;
  bool stranded = false;
  std::string why_not_at_start;
  /// On the monotonic clock.
  Seconds epoch = 0;
};

}  // namespace gpurun
