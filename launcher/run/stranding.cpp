#include "run/stranding.hpp"

namespace gpurun {
namespace {

/// Ranks that notice by themselves say why, which beats being ended.
constexpr Seconds time_to_fail_alone = 1.5;
/// By then a rank that is slow to start has shown whom it works with.
constexpr Seconds time_to_start = 30;

}  // namespace

bool Stranding::is_elastic() const {
  const Launch launch = ranks_.reported_launch().value_or(launch_);
  return launch.nodes != launch.max_nodes;
}

bool Stranding::is_bound() const {
  const auto& membership = team_.membership();
  if (!membership || is_elastic()) return false;
  const int nodes = ranks_.reported_launch().value_or(launch_).nodes;
  return membership->is_declared || nodes == membership->size || ranks_.spans(membership->size);
}

bool Stranding::is_stranded(Seconds age_of_attempt) {
  if (team_.failed_member().empty()) return false;
  if (!wait_timer_) {
    wait_timer_ = loop_.after(time_to_fail_alone, [this] { has_waited_ = true; });
    patience_timer_ = loop_.after(std::max(time_to_start - age_of_attempt, time_to_fail_alone), [this] {
      if (!is_bound()) team_.tell(Message::Kind::staying);
    });
  }
  if (!has_waited_) return false;
  const bool may_kill = !policy_.observe && policy_.entry_for("unknown").action != Action::annotate;
  // Ranks that have left their group may be saving the model.
  if (!may_kill || is_elastic() || ranks_.ranks_have_left()) {
    team_.tell(Message::Kind::staying);
    return false;
  }
  return is_bound();
}

}  // namespace gpurun
