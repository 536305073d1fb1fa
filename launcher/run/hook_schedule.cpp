#include "run/hook_schedule.hpp"

#include "config/hook_command.hpp"
#include "views/json_report.hpp"
#include "views/notices.hpp"

namespace gpurun {
namespace {

/// A job that is about to fail gets its hook with the final report instead.
constexpr Seconds live_hook_delay = 10;
constexpr Seconds time_to_print = 2;

}  // namespace

void HookSchedule::notify(const std::string& event, const std::string& message, const std::string& report) {
  const auto& command = context_.policy.notify;
  if (command && context_.team.speaks_for_job())
    runner_.start(read_hook_command(*command), command->origin(), report,
                  {{"GPURUN_EVENT", event}, {"GPURUN_MESSAGE", message}});
}

void HookSchedule::on_finding(const Finding& finding, bool ends_job) {
  // What ends the job is told with its end.
  if (const std::string event = event_for(finding); !event.empty() && !ends_job && context_.policy.notify) {
    const RunRecord run = with_finding_(finding);
    notify(event, notice_of(run, event), json_report(run));
  }
  // An `annotate` entry's hook is the one way to hear of an error that the job survives.
  const bool is_news = finding.role >= Role::exception || finding.urgency != Urgency::none;
  if (!is_news || context_.policy.entry_for(finding.cause).action != Action::annotate) return;
  for (const PolicyEntry* entry : context_.policy.hooks_for(finding.cause)) {
    if (live_.contains(entry)) continue;
    live_[entry] = context_.loop.after(live_hook_delay, [this, entry, finding] {
      runner_.start(entry->run, entry->origin, json_report(with_finding_(finding)));
      live_[entry].reset();
    });
  }
}

void HookSchedule::after_attempt(const RunRecord& run, bool goes_on) {
  std::set<const PolicyEntry*> due;
  if (const auto& cause = run.attempts.back().diagnosis.cause) {
    for (const PolicyEntry* entry : context_.policy.hooks_for(cause->cause)) due.insert(entry);
  }
  for (const auto& [entry, timer] : std::exchange(live_, {})) {
    if (timer) due.insert(entry);
    if (!timer) due.erase(entry);
  }
  // Whoever pressed Ctrl-C knows.
  const bool notifies = context_.policy.notify && !context_.inbox.stopped_from_terminal();
  if (!due.empty() || notifies)
    context_.loop.run_until([&] { return context_.console.is_idle(); }, time_to_print);
  for (const PolicyEntry* entry : due) runner_.start(entry->run, entry->origin, json_report(run));
  const std::string event = goes_on                                                     ? "retrying"
                            : run.exit_code == 0 && run.outcome != Outcome::interrupted ? "finished"
                                                                                        : "gave-up";
  if (notifies) notify(event, notice_of(run, event), json_report(run));
  if (!context_.wait_out([&] { return runner_.is_idle(); })) runner_.cancel();
}

}  // namespace gpurun
