#include <unistd.h>

#include "base/files.hpp"
#include "base/secrets.hpp"
#include "cli/commands.hpp"
#include "history/snapshots.hpp"
#include "views/html_report.hpp"
#include "views/json_report.hpp"
#include "views/ledger_text.hpp"
#include "views/message.hpp"

namespace gpurun {
namespace {

/// The file may have them still, and what is made of it may be sent on.
void learn_secrets_of(const RunRecord& run) {
  learn_secrets({}, run.command);
  for (const AttemptRecord& attempt : run.attempts) {
    for (const Correction& correction : attempt.corrections) {
      for (const auto& [name, value] : correction.env) learn_secrets({{name, value.value_or("")}}, {});
    }
  }
}

std::string text_report(const RunRecord& run) {
  const MessageStyle style = MessageStyle::for_descriptor(STDOUT_FILENO);
  std::string text =
      fmt::format("{}\n{}\n{}{}\n", printable(describe_run(run)), printable(spell_command(run.command)),
                  spell_outcome(run.outcome),
                  run.outcome == Outcome::running ? ": gpurun still runs, or was killed"
                                                  : fmt::format(", with status {}", run.exit_code));
  for (const std::string& line : {describe_ledger(ledger_of(run)), describe_cost_of_failures(run)})
    text += line.empty() ? "" : line + "\n";
  for (const AttemptRecord& attempt : run.attempts) {
    text +=
        fmt::format("\nattempt {}: {}{}{}\n", attempt.number, describe_end(run, attempt),
                    attempt.corrections.empty() ? "" : ", with ", printable(describe(attempt.corrections)));
    if (attempt.diagnosis.cause) text += style.finding(*attempt.diagnosis.cause, {.action = attempt.action});
    for (const Finding& other : attempt.diagnosis.findings)
      text += printable(fmt::format("  also seen: {}: {}", other.cause, other.summary)) + "\n";
  }
  return text + (run.next_time.empty() || !can_be_shown_whole(run.next_time)
                     ? ""
                     : fmt::format("\nThis succeeds at once: {}\n", printable(run.next_time)));
}

}  // namespace

int report_command(const Arguments& arguments) {
  if (arguments.words.size() > 1) throw UserError("`gpurun report` takes one run");
  if (arguments.has("json") && arguments.has("html")) throw UserError("choose one of --json and --html");
  const RunRecord run = find_run(arguments.words.empty() ? "" : arguments.words[0]).run;
  learn_secrets_of(run);
  if (arguments.has("html") && isatty(STDOUT_FILENO) == 1) {
    const std::string path = fmt::format("gpurun-{}.html", run.id.empty() ? "report" : base_name(run.id));
    if (const int error = write_atomically(path, html_report(run)))
      throw UserError(fmt::format("cannot write {}: {}", path, errno_text(error)));
    print(fmt::format("wrote {}\n", printable(path)));
    return 0;
  }
  print(arguments.has("html")   ? html_report(run)
        : arguments.has("json") ? json_report(run)
                                : text_report(run));
  return 0;
}

}  // namespace gpurun
