#include "cli/commands.hpp"
#include "history/snapshots.hpp"
#include "views/json_report.hpp"
#include "views/message.hpp"

namespace gpurun {

int history_command(const Arguments& arguments) {
  if (!arguments.words.empty())
    throw UserError(fmt::format("unexpected argument `{}`", arguments.words[0]),
                    "to see one run, write `gpurun report RUN`");
  std::map<std::string, int> totals;
  const std::vector<Status> runs = all_runs(warn, [&](Status& status) {
    std::set<std::string> causes;
    status.ranks = {};
    for (AttemptRecord& attempt : status.run.attempts) {
      if (attempt.diagnosis.cause) causes.insert(attempt.diagnosis.cause->cause);
      attempt.diagnosis.findings = {};
      attempt.ranks = {};
    }
    for (const auto& cause : causes) ++totals[cause];
  });
  if (arguments.has("json")) {
    print(json_history(runs, totals));
    return 0;
  }
  if (runs.empty()) {
    print("No run is on record yet.\n");
    return 0;
  }
  const auto row = [](const Strings& cells) {
    constexpr std::array<std::size_t, 6> widths{27, 23, 13, 9, 10, 26};
    std::string text;
    for (std::size_t i = 0; i < widths.size(); ++i) text += padded(cells[i], widths.at(i));
    print(printable(text + printable(cells.back(), 80)) + "\n");
  };
  row({"RUN", "STARTED", "OUTCOME", "TIME", "ATTEMPTS", "CAUSE", "COMMAND"});
  for (const Status& status : runs) {
    const RunRecord& run = status.run;
    const bool is_over = status.state == RunState::ended || status.state == RunState::lost;
    row({run.id, spell_time(run.attempts[0].started),
         std::string(is_over ? spell_outcome(run.outcome) : "running"), spell_seconds(run.seconds()),
         fmt::to_string(run.attempts.back().number), run.cause_id().empty() ? "-" : run.cause_id(),
         spell_command(run.command)});
  }
  std::multimap<int, std::string, std::greater<>> commonest_first;
  for (const auto& [cause, count] : totals) commonest_first.emplace(count, cause);
  if (!totals.empty()) print("\nRUNS  CAUSE\n");
  for (const auto& [count, cause] : commonest_first)
    print(fmt::format("{}{}\n", padded(fmt::to_string(count), 6), printable(cause)));
  return 0;
}

}  // namespace gpurun
