#include "cli/commands.hpp"
#include "history/history.hpp"
#include "views/json_report.hpp"
#include "views/message.hpp"

namespace gpurun {

int history_command(const Arguments& arguments) {
  if (!arguments.words.empty())
    throw UserError(fmt::format("unexpected argument `{}`", arguments.words[0]),
                    "to see one run, write `gpurun report RUN`");
  std::vector<RunRecord> runs;
  std::map<std::string, int> totals;
  for (const auto& path : History().entries()) {
    try {
      RunRecord& run = runs.emplace_back(load_report(path));
      std::set<std::string> causes;
      for (AttemptRecord& attempt : run.attempts) {
        if (attempt.diagnosis.cause) causes.insert(attempt.diagnosis.cause->cause);
        attempt.diagnosis.findings = {};
        attempt.ranks = {};
      }
      for (const auto& cause : causes) ++totals[cause];
    } catch (const UserError& error) {
      warn(error.what());
    }
  }
  if (arguments.has("json")) {
    print(json_history(runs, totals));
    return 0;
  }
  if (runs.empty()) {
    print("No run is kept yet. Each that has a finding will be.\n");
    return 0;
  }
  const auto row = [](const std::string& id, const std::string& time, std::string_view outcome,
                      const std::string& cause, const std::string& command) {
    print(printable(fmt::format("{}{}{}{}{}", padded(id, 27), padded(time, 23), padded(outcome, 13),
                                padded(cause, 26), printable(command, 80))) +
          "\n");
  };
  row("RUN", "STARTED", "OUTCOME", "CAUSE", "COMMAND");
  for (const RunRecord& run : runs) {
    row(run.id, spell_time(run.attempts[0].started), spell_outcome(run.outcome),
        run.cause_id().empty() ? "-" : run.cause_id(), spell_command(run.command));
  }
  std::multimap<int, std::string, std::greater<>> commonest_first;
  for (const auto& [cause, count] : totals) commonest_first.emplace(count, cause);
  if (!totals.empty()) print("\nRUNS  CAUSE\n");
  for (const auto& [count, cause] : commonest_first)
    print(fmt::format("{}{}\n", padded(fmt::to_string(count), 6), printable(cause)));
  return 0;
}

}  // namespace gpurun
