#pragma once

#include "gpu/xid_watch.hpp"
#include "process/bare_relay.hpp"
#include "process/scratch_folder.hpp"
#include "run/endings.hpp"
#include "run/observation.hpp"
#include "run/output_tap.hpp"
#include "run/script_launchers.hpp"

namespace gpurun {

/// One start of the user's command, from spawning it to its diagnosis.
class Attempt {
 public:
  /// Starts the job. Throws a std::system_error, with nothing started, if gpurun can't supervise it.
  /// `uncorrected` has the variables before any correction.
  Attempt(const RunContext& context, const JobSpec& spec, Environment uncorrected, int number);

  /// errno if the command could not be run, else 0.
  [[nodiscard]] int start_error() const { return job_.start_error(); }
  /// Returns nothing when the job's first process has ended. Before that it returns the failure of each
  /// launcher in a script that could start again, which must then be restarted or released.
  std::optional<AttemptResult> supervise();
  AttemptResult finish();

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
  /// An ending that waits a moment for launchers to hold, since a correction may save them.
  struct Postponed {
    std::set<pid_t> launchers;
    /// None for another member's failure.
    std::optional<Finding> reason;
    EventLoop::Subscription timer;
  };
  /// Ranks that were ended on proof, while the job went on.
  struct EndedGroup {
    Finding proof;
    std::set<pid_t> pids;
    std::set<pid_t> launchers;
    Seconds time;
    /// Until it is announced.
    EventLoop::Subscription timer;
  };

  [[nodiscard]] Additions additions(int number) const;
  [[nodiscard]] SpawnRequest job_request() const;
  void start_timers();
  void on_record(const Event& record);
  /// Until the detectors have had what the job has written so far.
  void wait_for_output();
  void handle_news();
  void heed_stop();
  void heed_team();
  void on_finding(const Finding& finding);
  void check_for_agent();
  void note(const std::string& message);
  [[nodiscard]] std::vector<pid_t> find_ranks() const;

  // attempt_kills.cpp
  /// `reason` is none for another member's failure.
  void kill_for(const std::optional<Finding>& reason);
  void carry_out(const std::optional<Finding>& reason);
  void announce_ended_group();
  [[nodiscard]] Seconds grace_for(bool in_rendezvous) const;

  // attempt_results.cpp
  AttemptResult examine_launcher();
  void add_job_facts(AttemptResult& result, const Changes& changes) const;
  [[nodiscard]] std::string what_changed(const Changes& changes, const std::string& cause) const;

  const RunContext& context_;
  const Policy& policy_;
  int number_;
  JobSpec spec_;
  Environment uncorrected_;
  bool runs_script_;
  ScratchFolder scratch_;
  std::unique_ptr<Observation> seen_;
  ChangeLog changes_;
  AgentChannel channel_;
  std::shared_ptr<OutputTap> tap_;
  JobOutput output_;
  Job job_;
  ScriptLaunchers launchers_;
  Endings endings_;
  std::unique_ptr<CrashGuard> guard_;
  std::optional<XidWatch> xids_;
  Observation::End end_;
  std::optional<Postponed> postponed_;
  std::optional<EndedGroup> ended_group_;
  /// Why the last launcher that failed was not started again, if that was not for lack of a correction.
  std::string launcher_obstacle_;
  bool has_unrepaired_launcher_ = false;
  bool was_retried_inside_ = false;
  std::set<std::string> noted_;
  int stops_ = 0;
  EventLoop::Subscription start_timer_;
  EventLoop::Subscription agent_timer_;
  EventLoop::Subscription stop_timer_;
};

}  // namespace gpurun
