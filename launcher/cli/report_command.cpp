#include <unistd.h>

#include "base/files.hpp"
#include "base/secrets.hpp"
#include "cli/commands.hpp"
#include "history/history.hpp"
#include "report/html_report.hpp"
#include "report/json_report.hpp"
#include "report/message.hpp"

namespace gpurun {
namespace {

RunRecord find_run(const Strings& words) {
  Strings paths = History().entries();
  if (!words.empty()) {
    if (contains(words[0], "/") || path_exists(words[0])) return load_report(words[0]);
    std::erase_if(paths, [&](const std::string& path) {
      const std::string id = replace_all(base_name(path), ".json", "");
      return !id.starts_with(words[0]) && !id.ends_with(words[0]);
    });
    if (paths.size() == 1) return load_report(paths[0]);
    throw UserError(cat(paths.empty() ? "no run is called `" : "several runs fit `", words[0], "`"),
                    "`gpurun history` lists them");
  }
  for (; !paths.empty(); paths.pop_back()) {
    try {
      return load_report(paths.back());
    } catch (const UserError& error) {
      warn(error.what());
    }
  }
  throw UserError("no run is kept yet", "each that has a finding will be");
}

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
      cat(printable(describe_run(run)), "\n", printable(spell_command(run.command)), "\n",
          spell_outcome(run.outcome),
          run.outcome == Outcome::running ? ": gpurun still runs, or was killed, after the attempts below"
                                          : cat(", with status ", run.exit_code),
          "\n");
  for (const AttemptRecord& attempt : run.attempts) {
    text += cat("\nattempt ", attempt.number, ": status ", attempt.exit_code, " after ",
                spell_seconds(attempt.seconds), attempt.corrections.empty() ? "" : ", with ",
                printable(describe(attempt.corrections)), "\n");
    if (attempt.diagnosis.cause) text += style.finding(*attempt.diagnosis.cause, {.action = attempt.action});
    for (const Finding& other : attempt.diagnosis.findings)
      text += printable(cat("  also seen: ", other.cause, ": ", other.summary)) + "\n";
  }
  return text + (run.next_time.empty() || !can_be_shown_whole(run.next_time)
                     ? ""
                     : cat("\nThis succeeds at once: ", printable(run.next_time), "\n"));
}

}  // namespace

int report_command(const Arguments& arguments) {
  if (arguments.words.size() > 1) throw UserError("`gpurun report` takes one run");
  if (arguments.has("json") && arguments.has("html")) throw UserError("choose one of --json and --html");
  const RunRecord run = find_run(arguments.words);
  learn_secrets_of(run);
  if (arguments.has("html") && isatty(STDOUT_FILENO) == 1) {
    const std::string path = cat("gpurun-", run.id.empty() ? "report" : base_name(run.id), ".html");
    if (const int error = write_atomically(path, html_report(run)))
      throw UserError(cat("cannot write ", path, ": ", errno_text(error)));
    print(cat("wrote ", printable(path), "\n"));
    return 0;
  }
  print(arguments.has("html")   ? html_report(run)
        : arguments.has("json") ? json_report(run)
                                : text_report(run));
  return 0;
}

}  // namespace gpurun
