#include <unistd.h>

#include "base/files.hpp"
#include "cli/commands.hpp"
#include "history/history.hpp"
#include "history/secrets.hpp"
#include "report/html_report.hpp"
#include "report/json_report.hpp"
#include "report/message.hpp"

namespace gpurun {
namespace {

RunRecord find_run(const Strings& words) {
  Strings paths = History().entries();
  if (!words.empty()) {
    // A `--report` file has the job's secrets still, and the page is made to be sent on.
    if (contains(words[0], "/") || path_exists(words[0])) return without_secrets(load_report(words[0]), {});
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
  return text +
         (run.next_time.empty() ? "" : cat("\nThis succeeds at once: ", printable(run.next_time), "\n"));
}

}  // namespace

int report_command(const Arguments& arguments) {
  if (arguments.words.size() > 1) throw UserError("`gpurun report` takes one run");
  if (arguments.has("json") && arguments.has("html")) throw UserError("choose one of --json and --html");
  const RunRecord run = find_run(arguments.words);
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
