#include "detect/survival_watch.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "stream/pattern.hpp"

namespace gpurun {
namespace {

constexpr int max_lines_without_progress = 5000;
constexpr std::size_t max_followed = 64;
constexpr int steps_to_survive = 3;
// Other ranks train on for a while after a launcher or a scheduler has announced the end.
constexpr int steps_to_survive_the_end = 100;
constexpr std::size_t python_buffer_bytes = 8192;
constexpr double flush_seconds = 0.3;

/// A number that changes as training goes on: the counters of a progress line, or else its loss.
std::optional<long> progress_in(std::string_view text) {
  static const Pattern progress(
      R"((?i)(?:\b|_)(?:steps?|iter|iteration|it|epoch|batch|update|loss)["']?[ :=#\[(]{0,12}\d|\d+/\d+ \[\d+:\d+)");
  const auto start = progress.find(text);
  if (!start) return std::nullopt;
  // The first numbers from there on: "epoch 1 step 20" moves even though the epoch does not.
  unsigned long digest = 0;
  const std::string_view counters = text.substr(static_cast<std::size_t>(start->data() - text.data()), 40);
  for (const char c : counters.substr(0, std::min(counters.find(" ["), counters.find("rank")))) {
    if (is_digit(c)) digest = digest * 31 + static_cast<unsigned long>(c);
  }
  return static_cast<long>(digest);
}

bool announces_completion(std::string_view text) {
  static const Pattern completion(
      R"((?i)(?:training|evaluation|run|job) (?:is |has |was )?(?:finished|completed?|done|succeeded)\b|)"
      R"((?:finished|completed|done) (?:training|successfully)|^(?:all )?(?:done|finished)[.!]*$|train_runtime|- Destroy COMPLETE)");
  return completion.find(text).has_value();
}

}  // namespace

void SurvivalWatch::follow(std::uint64_t order, bool in_traceback, double time) {
  std::erase_if(followed_, [&](const Followed& known) {
    return known.order == order || log_.find(known.order) == nullptr;
  });
  if (followed_.size() < max_followed) followed_.push_back({order, in_traceback, time});
  lines_left_ = max_lines_without_progress;
}

Survival SurvivalWatch::judge(const Followed& followed, const Finding& finding, bool completed, double time) {
  const bool announces_the_end = finding.role == Role::outcome || finding.role == Role::abort ||
                                 finding.role == Role::stop || finding.role == Role::crash;
  if (announces_the_end) {
    const bool restarted = followed.steps >= (completed ? steps_to_survive : steps_to_survive_the_end);
    return restarted ? Survival::yes : Survival::no;
  }
  // A batch script prints "finished" whether or not the traceback above it was fatal.
  if (followed.steps < steps_to_survive && !(completed && (followed.steps > 0 || !followed.in_traceback)))
    return Survival::no;
  const bool may_be_a_flush = followed.in_traceback && followed.progress_bytes <= python_buffer_bytes &&
                              time - followed.time < flush_seconds;
  return may_be_a_flush || followed.steps < steps_to_survive ? Survival::likely : Survival::yes;
}

void SurvivalWatch::on_line(std::string_view text, std::optional<int> rank, double time) {
  if (followed_.empty()) return;
  const auto step = progress_in(text);
  const bool completed = announces_completion(text);
  if (!step && !completed) {
    if (--lines_left_ <= 0) followed_.clear();
    return;
  }
  std::erase_if(followed_, [&](Followed& followed) {
    const Finding* const finding = log_.find(followed.order);
    if (finding == nullptr) return true;
    // Another rank's progress counts too, but only once it has gone on for long.
    const bool other_rank = rank && finding->rank && rank != finding->rank;
    if (step && step != std::exchange(followed.last_step, step)) ++followed.steps;
    followed.progress_bytes += text.size();
    if (other_rank && followed.steps < steps_to_survive_the_end) return false;
    const Survival survival = judge(followed, *finding, completed, time);
    if (survival != Survival::no) log_.mark_survived(followed.order, survival);
    return survival == Survival::yes;
  });
}

}  // namespace gpurun
