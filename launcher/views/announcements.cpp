#include "views/announcements.hpp"

#include "base/secrets.hpp"
#include "config/presets.hpp"
#include "views/message.hpp"

namespace gpurun {

std::string describe_action(const Policy& policy, const Decision& decision, const Budget& budget, bool killed,
                            int attempt) {
  std::string ended = killed ? "ended the job" : "";
  if (!decision.retry && decision.reason.empty()) return ended;
  const int spent = budget.attempts + (decision.added.empty() ? budget.other_starts : 0);
  // A refill of the budget raises the limit. It does not number the attempts anew.
  const int refilled = std::max(attempt - spent, 0);
  const std::string next =
      fmt::format("(attempt {} of {}){}{}{}", refilled + spent + 1, refilled + policy.max_attempts,
                  decision.backoff > 0 && !decision.requeue ? " in " + format_duration(decision.backoff) : "",
                  decision.added.empty() ? "" : " with " + describe(decision.added),
                  decision.asked_by.empty() ? "" : ", by " + decision.asked_by);
  const char* const verb = decision.requeue ? "requeue" : "retry";
  const std::string rest = !decision.retry ? "no retry: " + decision.reason
                           : policy.observe
                               ? fmt::format("would {} {}, but the policy only observes", verb, next)
                               : fmt::format("{}ing {}", verb, next);
  return fmt::format("{}{}{}", ended, ended.empty() ? "" : "; ", rest);
}

Finding describe_repair(const RunRecord& run) {
  const auto& in_force = run.attempts.back().corrections;
  Finding summary{.summary = fmt::format("the job succeeded on attempt {}{}{}", run.attempts.back().number,
                                         in_force.empty() ? "" : ", with ", describe(in_force))};
  for (std::size_t i = 0; i + 1 < run.attempts.size(); ++i) {
    const auto& cause = run.attempts[i].diagnosis.cause;
    const bool corrected = run.attempts[i + 1].corrections.size() > run.attempts[i].corrections.size();
    if (!corrected || !cause) continue;
    // Advice that starts with a condition is about another fix than the one that was made.
    const auto fix =
        std::ranges::find_if(cause->advice, [](const std::string& line) { return !line.starts_with("if "); });
    if (!cause->advice.empty())
      summary.advice.push_back("to make it permanent, " +
                               (fix == cause->advice.end() ? cause->advice[0] : *fix));
  }
  if (!run.next_time.empty()) {
    const char* const proviso = contains(run.next_time, secret_mask) ? "with your secrets put back, " : "";
    summary.advice.push_back(fmt::format("until then, {}this succeeds at once: {}", proviso, run.next_time));
  }
  return summary;
}

std::string corrected_command(Strings flags, const JobSpec& first, const JobSpec& last) {
  Strings unset;
  Strings set;
  bool needs_env = false;
  for (const auto& [name, value] : first.env) {
    if (!last.env.contains(name)) unset.push_back("-u " + shell_quoted(name));
  }
  for (const auto& [name, value] : last.env) {
    if (first.env.contains(name) && first.env.at(name) == value) continue;
    set.push_back(fmt::format("{}={}", shell_quoted(name), shell_quoted(masked_value(name, value))));
    needs_env = needs_env || !std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '_'; });
  }
  bool is_changed = !unset.empty() || !set.empty() || first.command != last.command;
  for (const Correction& correction : last.corrections) {
    for (const auto& preset : presets_for(correction, first)) {
      if (std::ranges::count(flags, preset) > 0) continue;
      flags.insert(flags.end(), {"--apply", preset});
      is_changed = true;
    }
  }
  if (!is_changed) return {};
  flags.insert(flags.begin(), "gpurun");
  flags.emplace_back("--");
  flags.insert(flags.end(), last.command.begin(), last.command.end());
  Strings words = unset;
  if (needs_env || !unset.empty()) words.insert(words.begin(), "env");
  words.insert(words.end(), set.begin(), set.end());
  words.push_back(spell_command(flags));
  const std::string command = join(words, " ");
  return can_be_shown_whole(command) ? command : "";
}

std::string offer_corrected_command(const Strings& flags, const JobSpec& first, const Decision& decision) {
  if (decision.retry || decision.added.empty()) return {};
  const std::string command = corrected_command(flags, first, decision.next);
  if (command.empty()) return {};
  return fmt::format("to run it with {}{}{}", printable(describe(decision.added), 200),
                     contains(command, secret_mask) ? ", and your secrets put back: " : ": ", command);
}

}  // namespace gpurun
