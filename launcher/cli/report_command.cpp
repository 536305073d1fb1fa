#include <unistd.h>

#include "base/files.hpp"
#include "base/secrets.hpp"
#include "cli/commands.hpp"
#include "history/history.hpp"
#include "views/html_report.hpp"
#include "views/json_report.hpp"
#include "views/message.hpp"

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
    throw UserError(
        fmt::format("{}{}`", paths.empty() ? "no run is called `" : "several runs fit `", words[0]),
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
  std::string text = fmt::format("{}\n{}\n{}{}\n", printable(describe_run(run)),
                                 printable(spell_command(run.command)), spell_outcome(run.outcome),
                                 run.outcome == Outcome::running
                                     ? ": gpurun still runs, or was killed, after the attempts below"
                                     : fmt::format(", with status {}", run.exit_code));
  for (const AttemptRecord& attempt : run.attempts) {
    text += fmt::format("\nattempt {}: status {} after {}{}{}\n", attempt.number, attempt.exit_code,
                        spell_seconds(attempt.seconds), attempt.corrections.empty() ? "" : ", with ",
                        printable(describe(attempt.corrections)));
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
  const RunRecord run = find_run(arguments.words);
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
