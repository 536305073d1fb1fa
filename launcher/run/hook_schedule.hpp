#pragma once

#include "run/hook_runner.hpp"
#include "run/run_context.hpp"

namespace gpurun {

/// Decides when each entry's hook runs: once for an attempt, after it or, under `annotate`, while it goes on.
/// The `notify` command runs once for each incident.
class HookSchedule {
 public:
  /// `with_finding` gives the report of the run so far, with a finding of the attempt that is running.
  HookSchedule(const RunContext& context, std::function<RunRecord(const Finding&)> with_finding)
      : context_(context), with_finding_(std::move(with_finding)), runner_(context.loop, context.console) {}

  void on_finding(const Finding& finding, bool ends_job);
  /// For the last attempt of the run. Waits for the hooks.
  void after_attempt(const RunRecord& run, bool goes_on);

 private:
  void notify(const std::string& event, const std::string& message, const std::string& report);

  const RunContext& context_;
  std::function<RunRecord(const Finding&)> with_finding_;
  HookRunner runner_;
  /// An entry without a timer has run its hook in this attempt.
  std::map<const PolicyEntry*, EventLoop::Subscription> live_;
};

}  // namespace gpurun
