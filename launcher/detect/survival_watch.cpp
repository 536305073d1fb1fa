#include "detect/survival_watch.hpp"

#include <algorithm>
#include <array>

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

constexpr std::array<std::string_view, 9> counter_names{"step",  "steps", "iter",   "iteration", "it",
                                                        "epoch", "batch", "update", "loss"};

/// False for most lines with numbers, at a fraction of the pattern's cost.
bool may_show_progress(std::string_view text) {
  const auto folded = [](char c) { return static_cast<char>(c | ' '); };
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (!is_digit(text[at]) || is_digit(text[at - 1])) continue;
    if (text[at - 1] == '/') return true;
    std::size_t end = at;
    while (end > 0 && !is_alnum(text[end - 1])) --end;
    for (const std::string_view name : counter_names) {
      if (name.size() <= end &&
          std::ranges::equal(text.substr(end - name.size(), name.size()), name, {}, folded))
        return true;
    }
  }
  return false;
}

/// Where the counters of a progress line start, or else its loss.
std::optional<std::size_t> find_progress(std::string_view text) {
  static const Pattern progress(cat(R"((?i)(?:\b|_)(?:)",
                                    join({counter_names.begin(), counter_names.end()}, "|"),
                                    R"()["']?[ :=#\[(]{0,12}\d|\d+/\d+ \[\d+:\d+)"));
  const auto start = may_show_progress(text) ? progress.find(text) : std::nullopt;
  return start ? std::optional(Span::of(*start, text).offset) : std::nullopt;
}

/// As `3]` or ` 640/60000` after a bracket. A clock there moves even while the job stands still.
bool starts_with_counter(std::string_view text) {
  const std::string_view number = trim(text);
  const std::size_t end = number.find_first_not_of("0123456789");
  return end != 0 && end != std::string_view::npos && (number[end] == '/' || number[end] == ']') &&
         !contains(number.substr(0, number.find(']')), ":");
}

/// Of the first numbers from there on: "epoch 1 step 20" moves even though the epoch does not.
long digest_of_counters(std::string_view text) {
  unsigned long digest = 0;
  const std::string_view counters = text.substr(0, 40);
  std::size_t bracket = counters.find(" [");
  while (bracket != std::string_view::npos && starts_with_counter(text.substr(bracket + 2)))
    bracket = counters.find(" [", bracket + 1);
  for (const char c : counters.substr(0, std::min(bracket, counters.find("rank")))) {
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
  lines_left_ = max_lines_without_progress;
  if (order == 0) return;  // The log had no room for it.
  // It is a repeat of the finding that had this place, or has pushed that one out of the log.
  const std::size_t place = FindingLog::place_of(order);
  std::uint8_t& index = index_by_place_.at(place);
  if (index < followed_.size() && FindingLog::place_of(followed_[index].order) == place) {
    followed_[index] = {order, in_traceback, time};
  } else if (followed_.size() < max_followed) {
    index = static_cast<std::uint8_t>(followed_.size());
    followed_.push_back({order, in_traceback, time});
  }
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

void SurvivalWatch::on_line(std::string_view text, LineFacts& facts, std::optional<int> rank, double time) {
  if (followed_.empty()) return;
  if (!facts.progress_at) {
    facts.progress_at = find_progress(text);
    facts.announces_completion = announces_completion(text);
  }
  const auto start = *facts.progress_at;
  const auto step = start ? std::optional(digest_of_counters(text.substr(*start))) : std::nullopt;
  const bool completed = facts.announces_completion;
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
  for (std::size_t index = 0; index < followed_.size(); ++index)
    index_by_place_.at(FindingLog::place_of(followed_[index].order)) = static_cast<std::uint8_t>(index);
}

}  // namespace gpurun
