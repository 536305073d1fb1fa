#include "detect/survival_watch.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "text/progress_line.hpp"

namespace gpurun {
namespace {

constexpr int max_lines_without_progress = 5000;
constexpr std::size_t max_followed = 64;
constexpr int steps_to_survive = 3;
// Other ranks train on for a while after a launcher or a scheduler has announced the end.
constexpr int steps_to_survive_the_end = 100;
constexpr int steps_to_survive_a_death = 20;
constexpr std::size_t python_buffer_bytes = 8192;
constexpr double flush_seconds = 0.3;

}  // namespace

void SurvivalWatch::follow(std::uint64_t order, double time, const TracebackLine& part) {
  lines_left_ = max_lines_without_progress;
  if (order != 0 && (followed_.size() < max_followed || followed_.contains(order)))
    followed_[order] = {part.has_frames, part.is_uncaught, time};
}

Survival SurvivalWatch::judge(const Followed& followed, const Finding& finding, bool completed, double time) {
  const bool announces_the_end = finding.role == Role::outcome || finding.role == Role::abort ||
                                 finding.role == Role::stop || finding.role == Role::crash;
  // An uncaught C++ exception has ended its process, whatever the other ranks go on to print.
  const bool is_terminal = !finding.evidence.empty() && finding.evidence.back().text.starts_with("what():");
  if (announces_the_end || is_terminal) {
    const int needed = completed || followed.has_new_bar ? steps_to_survive
                       : followed.in_traceback           ? steps_to_survive_a_death
                                                         : steps_to_survive_the_end;
    const bool restarted = followed.steps >= needed;
    return restarted ? Survival::yes : Survival::no;
  }
  // A batch script prints "finished" whether or not the traceback above it was fatal, and a dying process
  // draws its progress bars once more.
  const int steps_to_complete = followed.is_uncaught ? steps_to_survive : followed.in_traceback ? 1 : 0;
  if (followed.steps < (completed ? steps_to_complete : steps_to_survive)) return Survival::no;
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
  for (auto next = followed_.begin(); next != followed_.end();) {
    auto& [order, followed] = *next;
    const Finding* const finding = log_.find(order);
    if (step && step != std::exchange(followed.last_step, step)) ++followed.steps;
    followed.progress_bytes += text.size();
    followed.has_new_bar = followed.has_new_bar ||
                           (followed.in_traceback && (contains(text, " 0%|") || text.starts_with("0%|")));
    // Another rank's progress counts too, but only once it has gone on for long.
    const bool counts = finding != nullptr && (!rank || !finding->rank || rank == finding->rank ||
                                               followed.steps >= steps_to_survive_the_end);
    const Survival survival = counts ? judge(followed, *finding, completed, time) : Survival::no;
    if (survival != Survival::no) log_.mark_survived(order, survival);
    next = finding == nullptr || survival == Survival::yes ? followed_.erase(next) : std::next(next);
  }
}

}  // namespace gpurun
