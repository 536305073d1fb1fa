#include "views/notices.hpp"

#include "views/message.hpp"

namespace gpurun {

std::string event_for(const Finding& finding) {
  static const Fields events{{"hang.stalled", "stalled"},
                             {"hang.collective", "stalled"},
                             {"node.lost", "stalled"},
                             {"rendezvous.timeout", "stalled"},
                             {"slow.rank", "slow"},
                             {"slow.job", "slow"},
                             {"training.diverged", "diverged"},
                             {"checkpoint.not-resumed", "retrying"}};
  return finding.urgency == Urgency::none ? "" : value_at(events, finding.cause);
}

std::string notice_of(const RunRecord& run, const std::string& event) {
  constexpr std::size_t longest_command = 60;
  constexpr std::size_t longest_notice = 600;
  const AttemptRecord& attempt = run.attempts.back();
  const std::string job =
      fmt::format("{} ({})", run.slurm_job.empty() ? "run " + run.id : "job " + run.slurm_job,
                  printable(spell_command(run.command), longest_command));
  std::string text =
      event == "finished" ? fmt::format("{} finished after {}", job, spell_seconds(run.seconds()))
      : event == "gave-up"
          ? fmt::format("{} ended with status {} after {}", job, run.exit_code, spell_seconds(run.seconds()))
      : event == "retrying"
          ? fmt::format("{} goes on{}", job,
                        attempt.action.empty() ? "" : fmt::format(" after attempt {}", attempt.number))
          : fmt::format("{} {}", job, event == "diverged" ? "has diverged" : "is " + event);
  if (const auto& cause = attempt.diagnosis.cause) {
    const std::string where = whereabouts(*cause);
    text += fmt::format(": {}: {}{}", cause->cause, cause->summary, where.empty() ? "" : " (" + where + ")");
  }
  if (!attempt.action.empty()) text += "; " + attempt.action;
  return printable(replace_all(text, "\n", " "), longest_notice);
}

}  // namespace gpurun
