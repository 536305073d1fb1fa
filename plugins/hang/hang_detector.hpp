#pragma once

#include <gpurun/last_look.hpp>

#include "picture.hpp"
#include "slowness.hpp"

namespace gpurun::hang {

/// Asks the ranks, now and then, where they stand. It counts for how long they wait in a collective, or get
/// nowhere at all, and has their pace judged. Without the agent, it can only time a policy's progress lines.
class HangDetector {
 public:
  explicit HangDetector(plugin::Host& host);
  void on_event(const plugin::Event& event);

 private:
  void on_record(const plugin::Event& record);
  void on_member_record(const plugin::Event& record, const std::string& store);
  void on_steps(const plugin::Event& record);
  void on_tick(double now);
  void count_waits(double lap);
  void count_stall(double lap);
  void count_silence(double lap);
  void examine_silent_ranks(Ranks& ranks);
  void ask_for_dump(int pid);
  void report(const Ranks& job, unsigned kind);
  void tick_in(double seconds);
  [[nodiscard]] double sampling_interval() const;
  [[nodiscard]] std::optional<plugin::Finding> look(double time) const;
  /// The processes in no group that do the job's work: no launcher, and nothing that a script left in the
  /// background.
  [[nodiscard]] Ranks workers_outside_groups() const;
  /// None if some part of the job is out of sight, or still meeting.
  [[nodiscard]] std::optional<Ranks> whole_job() const;

  plugin::Host& host_;
  double hang_deadline_;
  double stall_deadline_;
  double silence_deadline_;
  bool has_progress_pattern_;
  /// By store: independent jobs under one gpurun number their ranks alike.
  std::map<std::string, Ranks> jobs_;
  std::map<std::string, SlowRankWatch> slow_ranks_;
  SlowJobWatch slow_job_;
  /// The watched processes that have yet to meet, have left, or use no group.
  Ranks outside_groups_;
  std::map<int, std::string> job_of_pid_;
  struct Sampler {
    int parent = -1;
    bool is_in_background = false;
    int thread = 0;
    int dump_signal = 0;
  };
  std::map<int, Sampler> samplers_;
  /// Of the processes that have called init_process_group, and which of those are still in that call.
  std::map<int, std::string> stores_;
  std::set<int> meeting_;
  /// What throttles GPUs, by their ranks' pids.
  std::map<int, std::string> throttles_;
  plugin::Stopwatch stopwatch_;
  plugin::LastLook last_look_;
  /// How the job stood when the first rank that was waiting failed.
  std::optional<plugin::Finding> at_failure_;
  /// Running time at the last tick.
  double clock_ = 0;
  double last_tick_ = 0;
  double tick_delay_ = 0;
  double silence_ = 0;
  std::string last_progress_;
  /// For how long no rank has shown progress, apart from being at a checkpoint, and with that.
  double quiet_for_ = 0;
  double stalled_for_ = 0;
  /// Rounds of samples still to take before `gpurun stacks` gets its answer.
  int inspection_rounds_ = 0;
  bool ticking_ = false;
  /// Another gpurun hears our ranks too, with those of the other hosts.
  bool is_judged_elsewhere_ = false;
  /// The present wait or stall has had its note, and is shown by `gpurun status`.
  bool noted_ = false;
  bool is_shown_stalled_ = false;
  bool ended_ = false;
};

}  // namespace gpurun::hang
