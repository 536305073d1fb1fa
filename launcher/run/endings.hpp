#pragma once

#include <list>

#include "process/job_ending.hpp"
#include "process/leftovers.hpp"
#include "run/run_context.hpp"

namespace gpurun {

/// The ways in which gpurun ends processes of one job: some of its ranks, all of it, or what it left.
class Endings {
 public:
  /// `job_stdout` is what /proc shows as the job's standard output.
  Endings(const RunContext& context, Job& job, std::string job_stdout)
      : context_(context), job_(job), job_stdout_(std::move(job_stdout)) {}

  void carry_out(const Kill& kill, const JobState& state);
  /// Ends all that the job has not detached, and `doomed` in any case. Only the first call counts.
  void end_job(const JobEnding::Terms& terms, const JobState& state, const std::set<pid_t>& doomed = {});
  [[nodiscard]] bool is_ending_job() const { return ending_.has_value(); }
  [[nodiscard]] bool gave_up() const { return ending_ && ending_->gave_up(); }

  /// A kill of some ranks is announced only after a moment, since the job may end with them and get a verdict
  /// of its own. This ends that wait, with the announcement or without.
  void settle_announcement(bool is_wanted);

  /// After the first process has ended, waits for what must follow it. Returns whether all of that is gone,
  /// and no rank lives on. `newest_state` is asked whenever the state is needed.
  bool end_what_is_left(bool succeeded, const std::function<const JobState&()>& newest_state);

 private:
  void end_ranks(const Kill& kill, const JobState& state);
  void name_spared() const;

  const RunContext& context_;
  Job& job_;
  std::string job_stdout_;
  std::list<JobEnding> groups_;
  std::optional<Finding> unannounced_;
  EventLoop::Subscription announcement_timer_;
  std::optional<Leftovers> leftovers_;
  std::optional<JobEnding> ending_;
};

}  // namespace gpurun
