#pragma once

#include <list>

#include "process/job_ending.hpp"
#include "process/leftovers.hpp"
#include "run/run_context.hpp"

namespace gpurun {

/// The ways in which gpurun ends processes of one job: one group of ranks, all of it, or what it left.
class Endings {
 public:
  using Say = std::function<void(const std::string&)>;

  /// `note` takes the text of a note.
  Endings(const RunContext& context, Job& job, std::string job_stdout, Say note)
      : context_(context), job_(job), job_stdout_(std::move(job_stdout)), note_(std::move(note)) {}

  /// Ends these processes and what they started.
  void end_group(const std::set<pid_t>& pids, Seconds grace);
  /// Ends all that the job has not detached. Only the first call counts.
  void end_job(const JobEnding::Terms& terms, Leftovers::Knowledge known);
  [[nodiscard]] bool is_ending_job() const { return ending_.has_value(); }
  [[nodiscard]] bool gave_up() const { return ending_ && ending_->gave_up(); }

  /// After the first process has ended, waits for what must follow it. Returns whether all of that is gone,
  /// and no rank lives on.
  bool end_what_is_left(bool succeeded, const std::function<Leftovers::Knowledge()>& known);

 private:
  void name_spared() const;

  const RunContext& context_;
  Job& job_;
  std::string job_stdout_;
  Say note_;
  std::list<JobEnding> groups_;
  std::optional<Leftovers> leftovers_;
  std::optional<JobEnding> ending_;
};

}  // namespace gpurun
