// For plugins that say how a job stood when it was stopped from outside.
#pragma once

#include <gpurun/plugin.hpp>

namespace gpurun::plugin {

/// Keeps what a detector saw before a stop took the job apart. The signal may reach the ranks first, it may
/// come again, and the job may survive it.
class LastLook {
 public:
  /// Give it every event, before acting on it. `look` returns a finding if the job seems stuck now: with the
  /// cause `scheduler.stopped` if that is only worth a note.
  template <typename Look>
  void on_event(const Event& event, Host& host, const Look& look) {
    if (event.is_record("stop")) {
      if (!seen_ || !has_lost_ranks_ || event.time >= kept_until_) take(look());
      kept_until_ = event.time + longest_shutdown;
      is_stopped_ = true;
    } else if (event.is_record("gone") || event.is_record("left") || event.is_record("init_failed")) {
      if (event.time >= kept_until_) {
        take(look());
        kept_until_ = event.time + signal_skew;
      }
      has_lost_ranks_ = true;
    } else if (event.kind == GPURUN_EVENT_CAUSE && event.field("cause") == stopped && seen_ &&
               event.time < kept_until_ + slowest_launcher) {
      host.emit(refinement(event));
    }
  }

  [[nodiscard]] bool is_stopped() const { return is_stopped_; }

  static constexpr const char* stopped = "scheduler.stopped";
  /// A shorter wait is never called a hang.
  static constexpr double shortest_wait = 3;

 private:
  static constexpr double signal_skew = 2;
  static constexpr double slowest_launcher = 10;
  static constexpr double longest_shutdown = 60;

  void take(std::optional<Finding> seen) {
    seen_ = std::move(seen);
    has_lost_ranks_ = false;
  }

  [[nodiscard]] Finding refinement(const Event& cause) const {
    Finding finding = *seen_;
    if (finding.cause == stopped) return finding;
    if (is_stopped_) {
      finding.notes.insert(finding.notes.begin(), cause.field("summary") + "; this is how it stood then");
      return finding;
    }
    // The signal passed gpurun by, so only this id keeps the job from being started again.
    finding.cause = stopped;
    finding.notes.insert(finding.notes.begin(), "until then, " + std::exchange(finding.summary, ""));
    return finding;
  }

  std::optional<Finding> seen_;
  double kept_until_ = 0;
  bool has_lost_ranks_ = false;
  bool is_stopped_ = false;
};

}  // namespace gpurun::plugin
