#include "training_detector.hpp"

#include <fmt/format.h>

namespace gpurun::training {
namespace {

/// Mixed precision overflows in up to 16 steps in a row while it finds its scale.
constexpr std::size_t fewest_lines = 20;
constexpr double fewest_steps = 20;
/// Other lines between two with a NaN may be those with a number.
constexpr double widest_gap = 4;

bool tells_of_a_skipped_step(const std::string& text) {
  return text.find("kipping") != std::string::npos || text.find("verflow") != std::string::npos;
}

}  // namespace

TrainingDetector::TrainingDetector(plugin::Host& host) : host_(host) {
  // Spelt out, so that each has enough plain characters to be looked for quickly.
  if (host.is_live()) {
    host.watch(
        R"((?i)(?:^|[^a-z_/]|train[_/])(?:loss nan|loss: nan|loss=nan|loss = nan|loss': nan|loss': 'nan|loss": nan)\b)");
    host.watch(R"((?i)(?:norm nan|norm: nan|norm=nan|norm': nan|norm': 'nan|norm": nan)\b)");
  }
}

void TrainingDetector::on_event(const plugin::Event& event) {
  if (event.kind == GPURUN_EVENT_LINE) on_line(event);
  if (event.is_record("job-steps")) step_ = event.number("step");
  if (event.is_record("gone") || event.is_record("loss")) sound_.erase(event.pid);
  if (!event.is_record("loss")) return;
  if (event.field("state") == "number") {
    sound_.insert(event.pid);
  } else {
    report({.summary = fmt::format("the loss has been NaN since about step {}", event.field("since")),
            .rank = event.rank,
            .host = event.host,
            .evidence = {"it was NaN in every backward pass since"}});
  }
}

void TrainingDetector::on_line(const plugin::Event& line) {
  // A running mean stays NaN after one bad batch, so the agent's word on the loss itself is better.
  const bool is_loss = line.watch == 0;
  if (has_reported_ || (is_loss && !sound_.empty()) || tells_of_a_skipped_step(line.text)) return;
  Streak& streak = streaks_[fmt::format("{} {}", line.watch, line.field("source"))];
  if (streak.texts.empty() || line.number("line") > streak.last_line + widest_gap)
    streak = {.first_step = step_};
  streak.last_line = line.number("line");
  if (streak.texts.size() < fewest_lines) streak.texts.insert(line.text);
  if (streak.texts.size() < fewest_lines || (step_ >= 0 && step_ < streak.first_step + fewest_steps)) return;
  report({.summary = fmt::format("the {} has been NaN in each of the job's last {} reports",
                                 is_loss ? "loss" : "gradient norm", fewest_lines)});
}

void TrainingDetector::report(plugin::Finding finding) {
  if (std::exchange(has_reported_, true)) return;
  finding.kind = GPURUN_FINDING_NOTICE;
  finding.cause = "training.diverged";
  finding.notes = {"checkpoints from now on are of no use, and may replace the last good one"};
  host_.emit(finding);
}

}  // namespace gpurun::training
