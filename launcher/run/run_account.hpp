#pragma once

#include "run/watch.hpp"

namespace gpurun {

/// The record of one run. It adds each attempt, tells the user of it, and saves the report and the history.
class RunAccount {
 public:
  /// `flags` are gpurun's own, and `job` is as the user gave it. After a requeue, the record goes on from
  /// that of the job's last start.
  RunAccount(const RunContext& context, Strings flags, JobSpec job, std::optional<int> member);

  [[nodiscard]] RunRecord& run() { return run_; }
  [[nodiscard]] int next_number() const {
    return run_.attempts.empty() ? 1 : run_.attempts.back().number + 1;
  }

  /// Adds an attempt that ran as `spec`, and prints its verdict. A success after earlier attempts counts as a
  /// repair only if the job `is_whole`: no part of it failed for good.
  void add(const AttemptResult& result, const JobSpec& spec, const Decision& decision, bool is_whole);
  /// Until it `is_final`, the run is stored as still running. The final record is saved only once.
  void save(const JobSpec& spec, bool is_final);
  /// Takes a finding of the attempt that is running.
  void on_finding(Finding finding);
  /// The record so far, with that attempt as its last.
  [[nodiscard]] RunRecord so_far(const Watch& watch, const JobSpec& spec) const;
  /// Between attempts there is no `watch`.
  [[nodiscard]] std::optional<Status> status(const Watch* watch, const JobSpec& spec) const;

 private:
  [[nodiscard]] Outcome outcome_of(const AttemptResult& result, bool is_whole) const;
  void announce(const AttemptResult& result, const JobSpec& spec, const Decision& decision);

  const RunContext& context_;
  Strings flags_;
  JobSpec job_;
  RunRecord run_;
  /// Those of the attempt that is running.
  std::vector<Finding> notices_;
  bool is_saved_ = false;
  bool lost_output_ = false;
};

}  // namespace gpurun
