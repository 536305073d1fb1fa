#pragma once

#include <memory>

#include "agent/agent_channel.hpp"
#include "gpu/xid_watch.hpp"
#include "policy/decision.hpp"
#include "process/bare_relay.hpp"
#include "process/job_ending.hpp"
#include "process/oom_counter.hpp"
#include "process/scratch_folder.hpp"
#include "run/console.hpp"
#include "run/side_logs.hpp"
#include "run/stranding.hpp"

namespace gpurun {

/// What the attempts of one run share.
struct RunContext {
  const Policy& policy;
  DetectorCatalog& catalog;
  EventLoop& loop;
  SignalInbox& inbox;
  Console& console;
  Team& team;
  /// Takes each new finding of a running attempt.
  std::function<void(const Finding&)> on_finding;

  /// Waits for `condition` without limit or, once a stop has come, for the grace at most.
  bool wait_out(const std::function<bool()>& condition) const;
};

struct AttemptResult {
  AttemptRecord record;
  /// errno if the command could not be run at all.
  int start_error = 0;
  /// The signal that ended the job's first process, or 0.
  int signal = 0;
  bool killed = false;
  int write_error = 0;
  bool mid_line = false;
  FailedAttempt facts;
  /// How often torchrun started the ranks again.
  int restarts = 0;

  /// For a job with several members: whether this one needs the others, whether it was ended for another's
  /// failure, and what takes the place of `why_not_startup` if the cause is another's.
  bool is_bound = false;
  bool stranded = false;
  std::string why_not_at_start;
  /// On the monotonic clock.
  Seconds epoch = 0;
};

/// One start of the job, from spawning it to its diagnosis.
class Attempt {
 public:
  /// Starts the job. Throws a std::system_error, with nothing started, if gpurun can't supervise it.
  Attempt(const RunContext& context, const JobSpec& spec, int number);
  AttemptResult run();

  /// errno if the command could not be run, else 0.
  [[nodiscard]] int start_error() const { return job_.start_error(); }

 private:
  void supervise();
  void end_what_is_left(bool succeeded);
  void start_ending(const JobEnding::Terms& terms);
  void handle_news();
  void heed_team();
  void on_finding(const Finding& finding);
  [[nodiscard]] Seconds grace_for(bool in_rendezvous) const;
  void add_facts(AttemptResult& result) const;
  [[nodiscard]] SpawnRequest job_request();
  void on_record(const Event& record);
  void poll_nccl_logs();
  void check_for_agent();
  void note(const std::string& message);
  [[nodiscard]] std::vector<pid_t> find_ranks() const;
  [[nodiscard]] Diagnosis diagnose(bool failed);

  const RunContext& context_;
  const Policy& policy_;
  int number_;
  const JobSpec& spec_;
  Launch launch_;
  ScratchFolder scratch_;
  OomCounter oom_counter_;
  std::shared_ptr<Detection> detection_;
  RankRegistry ranks_;
  Stranding stranding_;
  SideLogs side_logs_;
  AgentChannel channel_;
  JobOutput output_;
  Job job_;
  std::unique_ptr<CrashGuard> guard_;
  std::optional<JobEnding> ending_;
  std::optional<XidWatch> xids_;
  /// Why gpurun ended the job.
  std::optional<Finding> kill_reason_;
  /// When it did so for another member's failure.
  std::optional<Seconds> stranded_at_;
  std::set<std::string> noted_;
  bool wholly_gone_ = true;
  EventLoop::Subscription start_timer_;
  EventLoop::Subscription nccl_timer_;
  EventLoop::Subscription agent_timer_;
};

}  // namespace gpurun
