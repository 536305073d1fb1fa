#include "run/hook_schedule.hpp"

#include "views/json_report.hpp"

namespace gpurun {
namespace {

/// A job that is about to fail gets its hook with the final report instead.
constexpr Seconds live_hook_delay = 10;
constexpr Seconds time_to_print = 2;

}  // namespace

/// An `annotate` entry's hook is the one way to hear of an error that the job survives.
void HookSchedule::on_finding(const Finding& finding) {
  const bool is_news = finding.role >= Role::exception || finding.urgency != Urgency::none;
  if (!is_news || context_.policy.entry_for(finding.cause).action != Action::annotate) return;
  for (const PolicyEntry* entry : context_.policy.hooks_for(finding.cause)) {
    if (live_.contains(entry)) continue;
    live_[entry] = context_.loop.after(live_hook_delay, [this, entry, finding] {
      runner_.start(*entry, with_finding_(finding));
      live_[entry].reset();
    });
  }
}

void HookSchedule::after_attempt(const RunRecord& run) {
  std::set<const PolicyEntry*> due;
  if (const auto& cause = run.attempts.back().diagnosis.cause) {
    for (const PolicyEntry* entry : context_.policy.hooks_for(cause->cause)) due.insert(entry);
  }
  for (const auto& [entry, timer] : std::exchange(live_, {})) {
    if (timer) due.insert(entry);
    if (!timer) due.erase(entry);
  }
  if (!due.empty()) context_.loop.run_until([&] { return context_.console.is_idle(); }, time_to_print);
  for (const PolicyEntry* entry : due) runner_.start(*entry, json_report(run));
  if (!context_.wait_out([&] { return runner_.is_idle(); })) runner_.cancel();
}

}  // namespace gpurun
