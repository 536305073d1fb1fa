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
  /// Takes each new finding of a running attempt, and whether the job is ended for it.
  std::function<void(const Finding&, bool)> on_finding;
  /// The attempts before the one that is running.
  std::function<const std::vector<AttemptRecord>&()> earlier_attempts;

  /// Waits for `condition` without limit or, once a stop has come, for the grace at most.
  bool wait_out(const std::function<bool()>& condition) const {
    loop.run_until([&] { return condition() || inbox.stop_signal() != 0; });
    // Even with no grace, output that a reader is ready for gets through.
    constexpr Seconds moment = 0.2;
    return loop.run_until(condition, std::max(policy.grace, moment));
  }
};

/// What became of the job or, in a script, of one launcher.
struct AttemptResult {
  AttemptRecord record;
  Ending end;
  FailedAttempt facts;
  /// errno if the command could not be run at all, and if some of its output could not be written.
  int start_error = 0;
  int write_error = 0;
  /// How often torchrun started the ranks again.
  int restarts = 0;
  /// Its ranks need those of the other members.
  bool is_bound = false;
  /// The attempt's start, on the monotonic clock.
  Seconds epoch = 0;
  /// The last load of a checkpoint that raised an exception, and when.
  std::optional<std::pair<seen::LoadFailed, Seconds>> failed_load;
};

}  // namespace gpurun
