#include "views/metrics.hpp"

#include "base/text.hpp"
#include "model/ledger.hpp"

namespace gpurun {
namespace {

std::string label(std::string_view name, std::string_view value) {
  const std::string escaped = replace_all(replace_all(printable(value), "\\", "\\\\"), "\"", "\\\"");
  return fmt::format("{}=\"{}\"", name, replace_all(escaped, "\n", "\\n"));
}

class Page {
 public:
  explicit Page(const RunRecord& run) : labels_(label("run", run.id)) {
    if (!run.slurm_job.empty()) labels_ += "," + label("slurm_job", run.slurm_job);
  }

  /// A series for each value of `key`, or without a key just one.
  void add(std::string_view name, std::string_view help, std::string_view key,
           const std::map<std::string, double>& values) {
    if (values.empty()) return;
    text += fmt::format("# HELP gpurun_{0} {1}\n# TYPE gpurun_{0} {2}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge");
    for (const auto& [value, number] : values)
      text += fmt::format("gpurun_{}{{{}{}}} {}\n", name, labels_, key.empty() ? "" : "," + label(key, value),
                          std::to_string(number));
  }
  void add(std::string_view name, std::string_view help, std::optional<double> value) {
    if (value) add(name, help, "", {{"", *value}});
  }

  std::string text;

 private:
  std::string labels_;
};

}  // namespace

std::string spell_metrics(const Status& status) {
  const AttemptRecord& attempt = status.attempt();
  std::map<std::string, double> states;
  for (const std::string_view state : run_state_names)
    states[std::string(state)] = state == name_of(status.state) ? 1 : 0;
  states.erase("lost");
  std::map<std::string, double> failures;
  for (const AttemptRecord& past : status.run.attempts) {
    if (past.diagnosis.cause) ++failures[past.diagnosis.cause->cause];
  }
  std::map<std::string, double> findings;
  for (const Finding& finding : attempt.diagnosis.findings) {
    if (finding.urgency != Urgency::none) findings[finding.cause] = 1;
  }
  std::map<std::string, double> ranks;
  std::optional<double> longest_wait;
  for (const RankStatus& rank : status.ranks) {
    ++ranks[rank.state];
    longest_wait = std::max(longest_wait, rank.waiting);
  }

  Page page(status.run);
  page.add("state", "1 for the state that the run is in.", "state", states);
  page.add("updated_timestamp_seconds", "When gpurun last wrote this file.", status.updated);
  page.add("attempt", "The number of the present attempt.", attempt.number);
  if (status.state == RunState::ended)
    page.add("exit_status", "The exit status of the run.", status.run.exit_code);
  if (const auto count = attempt.steps.count) {
    page.add("steps_total", "Optimizer steps in the present attempt.", static_cast<double>(*count));
    page.add("last_step_timestamp_seconds", "When the last step was made.",
             attempt.started + attempt.steps.last_at);
  }
  page.add("step_seconds", "The typical time of the last few steps.", attempt.steps.seconds);
  page.add("ranks", "Ranks, by what they do.", "state", ranks);
  page.add("waiting_ratio", "The greatest share of its time that a rank waits for the others.", longest_wait);
  page.add("failed_attempts_total", "Failed attempts, by cause.", "cause", failures);
  page.add("finding", "1 for each cause that the present attempt has had a note for.", "cause", findings);
  const Ledger ledger = ledger_of(status.run);
  const auto parts = ledger.parts();
  page.add("time_seconds", "Where the run's time has gone.", "part", {parts.begin(), parts.end()});
  page.add("goodput_ratio", "The productive share of the run's time.", ledger.goodput());
  if (const Checkpoint* const last = attempt.checkpoints.last_finished())
    page.add("last_checkpoint_timestamp_seconds", "When this attempt last saved.",
             attempt.started + last->finished.value_or(0));
  return page.text;
}

}  // namespace gpurun
