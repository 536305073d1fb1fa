#include "slowness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <gpurun/text.hpp>

namespace gpurun::hang {
namespace {

constexpr double remembered_steps = 40;
constexpr double fewest_steps = 12;
constexpr double least_share = 0.1;
constexpr double least_gap = 0.005;
/// In standard errors. Uneven batches make some rank the slowest of any few steps.
constexpr double least_significance = 4.5;
constexpr std::size_t most_places = 12;
constexpr double time_to_recover = 600;

constexpr double slower_by = 1.3;
constexpr long long fewest_slow_steps = 40;
constexpr std::size_t fewest_readings = 4;
constexpr std::size_t most_readings = 128;

/// The longer a job has run well, the longer a change must last.
double lasting(double trained_for, double shortest, double longest) {
  return std::clamp(trained_for / 20, shortest, longest);
}

std::string spell_step_time(double seconds) {
  return seconds < 1 ? fmt::format("{}ms", std::lround(seconds * 1000))
                     : fmt::format("{}.{}s", std::lround(seconds * 10) / 10, std::lround(seconds * 10) % 10);
}

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

std::string spell_phase(const std::string& phase) {
  if (phase == "data") return ", loading data";
  if (phase == "optimizer") return ", in the optimizer";
  return phase == "other" ? "" : fmt::format(", in the {} pass", phase);
}

}  // namespace

double SlowRankWatch::Pace::variance_of_mean() const {
  return std::max(syncing_squared / steps - mean() * mean(), 0.0) * squared_weights / (steps * steps);
}

void SlowRankWatch::take_sample(const plugin::Event& sample) {
  const plugin::Strings sums = plugin::split_at(sample.field("pace"), ' ');
  const double steps = sums.size() == 4 ? plugin::number_in(sums[0], 0) : 0;
  if (!(steps >= 1)) return;
  Pace& pace = ranks_[sample.pid];
  pace.rank = sample.rank;
  pace.host = sample.host;
  pace.throttle = sample.field("throttle");
  const double kept = std::exp(-steps / remembered_steps);
  pace.steps = pace.steps * kept + steps;
  pace.squared_weights = pace.squared_weights * kept * kept + steps;
  pace.seconds = pace.seconds * kept + plugin::number_in(sums[1], 0);
  pace.syncing = pace.syncing * kept + plugin::number_in(sums[2], 0);
  pace.syncing_squared = pace.syncing_squared * kept + plugin::number_in(sums[3], 0);
  for (auto& [place, seconds] : pace.places) seconds *= kept;
  for (const std::string& line : plugin::split_at(sample.field("places"), '\n'))
    pace.places[line.substr(line.find(' ') + 1)] += plugin::number_in(line.substr(0, line.find(' ')), 0);
  while (pace.places.size() > most_places)
    pace.places.erase(
        std::ranges::min_element(pace.places, {}, [](const auto& entry) { return entry.second; }));
  has_news_ = true;
}

std::optional<plugin::Finding> SlowRankWatch::judge(double now) {
  if (!std::exchange(has_news_, false) || ranks_.size() < 2) return std::nullopt;
  began_at_ = began_at_.value_or(now);
  const auto slowest =
      std::ranges::min_element(ranks_, {}, [](const auto& entry) { return entry.second.mean(); });
  const Pace& slow = slowest->second;
  std::vector<double> means;
  double variance = 0;
  for (const auto& [pid, pace] : ranks_) {
    if (pid == slowest->first) continue;
    means.push_back(pace.mean());
    variance += pace.variance_of_mean();
  }
  const auto others = static_cast<double>(means.size());
  const double gap = median_of(means) - slow.mean();
  // Among many ranks, chance alone makes a greater outlier.
  const double significance = least_significance + std::log10(others);
  const bool is_slow =
      slow.steps >= fewest_steps && gap >= least_gap && gap >= least_share * slow.seconds / slow.steps &&
      gap >= significance * std::sqrt(slow.variance_of_mean() + variance / (others * others));
  if (std::exchange(suspect_, is_slow ? slowest->first : 0) != suspect_) suspect_since_ = now;
  if (!is_slow || now < suspect_since_ + lasting(now - *began_at_, 0.9, 120)) return std::nullopt;
  const bool is_known = named_ != 0 && now < named_seen_at_ + time_to_recover;
  named_ = suspect_;
  named_seen_at_ = now;
  return is_known ? std::nullopt : std::optional(describe(slow, gap));
}

plugin::Finding SlowRankWatch::describe(const Pace& slow, double gap) const {
  const double step = slow.seconds / slow.steps;
  plugin::Finding finding{
      .kind = GPURUN_FINDING_NOTICE,
      .cause = "slow.rank",
      .summary = fmt::format(
          "the other ranks wait {} for rank {} in each step of {}, which costs the job {}% of its time",
          spell_step_time(gap), slow.rank, spell_step_time(step),
          std::lround(100 * std::min(gap / step, 1.0))),
      .rank = slow.rank,
      .host = slow.host};
  std::string worst;
  double worst_extra = 0;
  for (const auto& [place, seconds] : slow.places) {
    double usual = 0;
    for (const auto& [pid, pace] : ranks_) {
      if (&pace != &slow && pace.places.contains(place)) usual += pace.places.at(place) / pace.steps;
    }
    const double extra = seconds / slow.steps - usual / static_cast<double>(ranks_.size() - 1);
    if (extra > worst_extra) std::tie(worst, worst_extra) = std::pair(place, extra);
  }
  if (worst_extra >= gap / 2) {
    finding.frame = worst.substr(worst.find(' ') + 1);
    finding.evidence = {fmt::format("it spends {} more than the others at {}{}", spell_step_time(worst_extra),
                                    finding.frame, spell_phase(worst.substr(0, worst.find(' '))))};
  } else {
    finding.evidence = {"its extra time is spread over many lines"};
  }
  if (!slow.throttle.empty()) finding.notes = {"its GPU is throttled: " + slow.throttle};
  return finding;
}

std::optional<plugin::Finding> SlowJobWatch::take_step(double now, long long step, double seconds) {
  if (std::exchange(last_step_, step) == step || seconds <= 0) return std::nullopt;
  began_at_ = began_at_.value_or(now);
  const double usual = slow_                               ? slow_->usual
                       : earlier_.size() < fewest_readings ? seconds
                                                           : median_of(earlier_);
  if (seconds < slower_by * usual || seconds < usual + least_gap) {
    slow_.reset();
    if (readings_++ % stride_ == 0) earlier_.push_back(seconds);
    if (earlier_.size() == most_readings) {
      for (std::size_t i = 0; i < most_readings / 2; ++i) earlier_[i] = earlier_[2 * i];
      earlier_.resize(most_readings / 2);
      stride_ *= 2;
    }
    return std::nullopt;
  }
  const Stretch stretch = slow_.value_or(Stretch{now, step, usual});
  slow_ = stretch;
  if (step < stretch.first_step + fewest_slow_steps ||
      now < stretch.began_at + lasting(now - *began_at_, 5, 600))
    return std::nullopt;
  // This is the usual time from now on, so that only a further fall is news.
  *this = {};
  return plugin::Finding{
      .kind = GPURUN_FINDING_NOTICE,
      .cause = "slow.job",
      .summary = fmt::format("steps have taken {} since about step {}, and took {} before",
                             spell_step_time(seconds), stretch.first_step, spell_step_time(usual))};
}

}  // namespace gpurun::hang
