#include "views/replay.hpp"

#include "diagnosis/root_cause.hpp"
#include "model/causes.hpp"
#include "policy/reactions.hpp"
#include "views/announcements.hpp"

namespace gpurun {

std::string replay(const Policy& policy, const JobSpec& job, const std::vector<Finding>& findings,
                   const Diagnosis& diagnosis, const MessageStyle& style) {
  std::optional<Finding> cause = diagnosis.cause;
  std::string text;
  bool killed = false;
  for (Finding finding : findings) {
    if (finding.role == Role::clue || killed) continue;
    complete(finding);
    const PolicyEntry& entry = policy.entry_for(finding.cause);
    const bool kills = calls_for_kill(policy, finding);
    std::string hooks;
    if (entry.action == Action::annotate && finding.role >= Role::exception) {
      for (const PolicyEntry* hook : policy.hooks_for(finding.cause))
        hooks += " -> would run " + spell_command(hook->run);
    }
    const std::string place =
        finding.evidence.empty()
            ? ""
            : fmt::format("{}:{}: ", finding.evidence.back().source, finding.evidence.back().line);
    text += printable(fmt::format("{}{}: {}{}{}", place, finding.cause, finding.summary,
                                  kills ? fmt::format(" -> would end the job, by {}{}", entry.source(),
                                                      policy.observe ? ", but the policy only observes" : "")
                                        : "",
                                  hooks)) +
            "\n";
    killed = kills && !policy.observe;
    if (killed) cause = finding;
  }
  if (!cause)
    return text +
           style.line("note", findings.empty()
                                  ? "no failure found, so gpurun would have done nothing more"
                                  : "none of these ended the job, so gpurun would have done nothing more");

  const Budget budget{.attempts = 1};
  Strings offers;
  const auto action_if = [&](const std::string& why_not_startup) {
    const FailedAttempt facts{
        .why_not_startup = why_not_startup, .ranks_have_agent = !policy.no_agent, .is_batch_job = true};
    const Decision decision = decide(policy, job, *cause, facts, budget);
    if (offers.empty()) offers = decision.offers;
    const std::string action = describe_action(policy, decision, budget, killed, 1);
    return action.empty() ? "no retry" : action;
  };
  // A log does not show for certain how far the job had got.
  const std::string early = action_if("");
  const std::string late = traits_of(cause->cause).before_training ? early : action_if("training had begun");
  for (const PolicyEntry* hook : policy.hooks_for(cause->cause))
    cause->notes.push_back("its hook would run: " + spell_command(hook->run));
  return text + style.finding(
                    *cause,
                    {.action = early == late ? early : fmt::format("at start-up, {}; later, {}", early, late),
                     .offers = offers});
}

}  // namespace gpurun
