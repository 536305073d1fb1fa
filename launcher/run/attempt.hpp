#pragma once

#include "policy/reactions.hpp"
#include "process/bare_relay.hpp"
#include "process/scratch_folder.hpp"
#include "remote/remote_hosts.hpp"
#include "remote/uplink.hpp"
#include "run/endings.hpp"
#include "run/script_launchers.hpp"
#include "run/time_limit.hpp"
#include "slurm/node_question.hpp"
#include "sources/checkpoint_files.hpp"
#include "sources/output_tap.hpp"
#include "sources/xid_watch.hpp"

namespace gpurun {

/// One start of the user's command. It owns the job's processes and the sources, hands what those observe to
/// its Watch, and carries out the policy's commands. It decides nothing itself.
///
/// Call `supervise` until it returns nothing, and then `finish`.
class Attempt {
 public:
  /// Starts the job. Throws a std::system_error, with nothing started, if gpurun can't supervise it.
  /// `uncorrected` has the variables before any correction.
  Attempt(const RunContext& context, const JobSpec& spec, Environment uncorrected, int number);
  ~Attempt() { context_.console.follow(nullptr); }
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;

  /// errno if the command could not be run, else 0.
  [[nodiscard]] int start_error() const { return job_.start_error(); }
  /// Returns nothing when the job's first process has ended. Before that it returns the failure of each
  /// launcher in a script that could start again, which must then be restarted or released.
  std::optional<AttemptResult> supervise();
  /// Ends what the job has left, and gives the diagnosis.
  AttemptResult finish();

  [[nodiscard]] const Watch& watch() const { return *watch_; }
  [[nodiscard]] const ScriptLaunchers& launchers() const { return launchers_; }
  /// Ends what the held launcher started. Returns whether it may start again.
  bool clear_launcher();
  /// `spec` is the job's, with the corrections in it.
  void restart_launcher(const std::vector<Correction>& added, const Budget& budget, const JobSpec& spec,
                        int number);
  void release_launcher();
  /// A launcher that was started again has failed for good, whatever the script made of that.
  [[nodiscard]] bool has_unrepaired_launcher() const { return has_unrepaired_launcher_; }

 private:
  [[nodiscard]] const JobState& state() const { return watch_->state(); }
  [[nodiscard]] bool is_running() const {
    return start_error() == 0 && !job_.status() && !endings_.is_ending_job();
  }
  [[nodiscard]] Additions additions(int number) const;
  [[nodiscard]] SpawnRequest job_request() const;
  void start_timers();
  void check_for_agent();
  void check_for_samples();
  void follow_steps();

  void on_agent(const Observation& observation);
  void observe_stop();
  void observe_members();
  void take_news();

  void carry_out(const Command& command);
  void kill_unless_saved(const Kill& kill);
  void kill_now(Kill kill);

  // attempt_checkpoints.cpp
  [[nodiscard]] std::optional<long> guarded_step() const;
  void check_resumption(const Observation& observation);
  /// A save that is under way may finish first, within the grace.
  void kill_after_save(const Kill& kill);
  void signal_ranks(int signal);
  /// Carries out what has waited for a checkpoint, once that is there.
  void follow_saves();

  // attempt_hosts.cpp
  /// Null for a job that stays on this host.
  std::unique_ptr<RemoteHosts> listen_for_hosts();
  std::unique_ptr<RemoteHosts> open_hosts();
  /// Once the ranks have met, the coordinator becomes the head, and the other members link up to it.
  void gather_members();
  void link_up(const std::string& address);
  void on_other_host(const Observation& observation);
  void note_silence();
  void judge_silence();
  /// False until the answer is in; the loop wakes for that.
  bool slurm_confirms_loss(const std::string& node);
  /// Says, once that is known, which part of the job a deadline can't see.
  void check_for_hosts();
  [[nodiscard]] std::string why_hosts_are_unseen() const;
  /// After a failure: hears the watchers out, and ends the ranks that their launcher has left.
  void end_what_hosts_left(bool was_killed);

  // attempt_results.cpp
  /// Until the detectors have had what the job has written so far.
  void wait_for_output();
  AttemptResult examine_launcher();
  AttemptResult conclude(Watch& watch, Ending end);

  const RunContext& context_;
  JobSpec spec_;
  Environment uncorrected_;
  ScratchFolder scratch_;
  std::unique_ptr<Watch> watch_;

  ChangeLog changes_;
  AgentChannel channel_;
  std::unique_ptr<RemoteHosts> hosts_;
  std::shared_ptr<OutputTap> tap_;
  JobOutput output_;
  Job job_;
  ScriptLaunchers launchers_;
  Endings endings_;
  std::unique_ptr<CrashGuard> guard_;
  std::optional<XidWatch> xids_;
  std::optional<Uplink> uplink_;
  std::optional<NodeQuestion> question_;

  /// A kill that waits a moment for its launchers to hold, since a correction may save them.
  std::optional<Kill> postponed_;
  std::optional<CheckpointPattern> pattern_;
  /// A kill that waits for a save.
  std::optional<Kill> after_save_;
  std::optional<TimeLimit> time_limit_;
  /// The step at which to check that the job has resumed; none once that is done.
  std::optional<long> resume_by_;
  /// Why the last launcher that failed was not started again, if that was not for lack of a correction.
  std::string launcher_obstacle_;
  bool has_unrepaired_launcher_ = false;
  /// What has been shown, so that each cause is noted once.
  std::set<std::pair<std::string, bool>> noted_;
  int stops_ = 0;

  struct Timers {
    EventLoop::Subscription start;
    EventLoop::Subscription agent;
    EventLoop::Subscription samples;
    EventLoop::Subscription steps;
    EventLoop::Subscription hosts;
    EventLoop::Subscription silence;
    EventLoop::Subscription stop;
    EventLoop::Subscription hold;
    EventLoop::Subscription save;
    std::vector<EventLoop::Subscription> stranding;
  } timers_;
};

}  // namespace gpurun
