#pragma once

#include <gpurun/last_look.hpp>

#include "picture.hpp"

namespace gpurun::hang {

/// Asks the ranks, now and then, whether they wait in a collective, and counts for how long.
/// Without the agent, it can only time the gaps between a policy's progress lines.
class HangDetector {
 public:
  explicit HangDetector(plugin::Host& host);
  void on_event(const plugin::Event& event);

 private:
  void on_record(const plugin::Event& record);
  void on_tick(double now);
  void count_waits(double lap);
  void count_silence(double lap);
  void examine_silent_ranks();
  void ask_for_dump(int pid);
  void report(const Ranks& job, unsigned kind);
  void tick_in(double seconds);
  [[nodiscard]] double sampling_interval() const;
  [[nodiscard]] std::optional<plugin::Finding> look(double time) const;

  plugin::Host& host_;
  double hang_deadline_;
  double silence_deadline_;
  double interval_;
  /// By store: independent jobs under one gpurun number their ranks alike.
  std::map<std::string, Ranks> jobs_;
  /// For `gpurun stacks`: ranks that have yet to meet, or have left.
  Ranks outside_groups_;
  /// Ranks that have left their group, and may yet get stuck on their way out.
  Ranks departed_;
  std::map<int, std::string> job_of_pid_;
  std::map<int, plugin::Event> samplers_;
  std::map<int, std::string> stores_;
  plugin::Stopwatch stopwatch_;
  plugin::LastLook last_look_;
  /// How the job stood when the first rank that was waiting failed.
  std::optional<plugin::Finding> at_failure_;
  /// Running time at the last tick, and at the latest meeting.
  double clock_ = 0;
  double met_at_ = 0;
  double last_tick_ = 0;
  double tick_delay_ = 0;
  double silence_ = 0;
  std::string last_progress_;
  /// Rounds of samples still to take before `gpurun stacks` gets its answer.
  int inspection_rounds_ = 0;
  bool ticking_ = false;
  /// Another gpurun hears our ranks too, with those of the other hosts.
  bool is_judged_elsewhere_ = false;
  bool noted_ = false;
  bool ended_ = false;
};

}  // namespace gpurun::hang
