#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/checkpoints.hpp"
#include "model/finding.hpp"
#include "model/steps.hpp"

namespace gpurun {

namespace exit_status {
constexpr int ended_by_gpurun = 124;
constexpr int own_error = 125;
constexpr int not_executable = 126;
constexpr int not_found = 127;
constexpr int signal_base = 128;
}  // namespace exit_status

/// One root cause, or none for a job that did not fail, and everything else that was seen.
struct Diagnosis {
  std::optional<Finding> cause;
  std::vector<Finding> findings;
  /// A stop signal came, but the job went on, and ended in a way of its own.
  bool outlived_stop = false;
  /// Some finding, listed or not, came from a rank.
  bool has_heard_of_a_rank = false;
};

/// `running` appears only in the report that a hook gets while the job goes on.
enum class Outcome { running, succeeded, repaired, failed, killed, interrupted };

constexpr std::array<std::string_view, 6> outcome_names{"running", "succeeded", "repaired",
                                                        "failed",  "killed",    "interrupted"};

constexpr std::string_view name_of(Outcome outcome) {
  return outcome_names.at(static_cast<std::size_t>(outcome));
}

/// One rank's way through an attempt, as its agent told it. Times are seconds into the attempt.
struct RankRecord {
  int rank = 0;
  std::string host;
  double started = 0;
  std::optional<double> met;
  std::optional<double> training;
  std::optional<double> ended;
  bool exited_cleanly = false;
  /// The share of its steps' time that it waited for the other ranks.
  std::optional<double> waiting;
};

struct GpuRecord {
  int index = 0;
  std::string name;
  std::string uuid;
  /// Empty for a sound one.
  std::string fault;
};

struct AttemptRecord {
  int number = 1;
  double seconds = 0;
  int exit_code = 0;
  Diagnosis diagnosis;
  /// The corrections in force during this attempt.
  std::vector<Correction> corrections;
  /// What gpurun did after it, in words.
  std::string action;
  /// Seconds since 1970.
  double started = 0;
  std::vector<RankRecord> ranks;
  std::vector<GpuRecord> gpus;
  Steps steps;
  Checkpoints checkpoints;
  /// When its first backward pass was made, or its first step printed.
  std::optional<double> training;
  /// The length of the stalls that it got over.
  double stalled = 0;
};

/// What has been used of `max-attempts` since it was last refilled.
struct Budget {
  /// gpurun's own failed attempts.
  int attempts = 0;
  /// The starts that torchrun or Slurm added by themselves.
  int other_starts = 0;
  /// The retries that each entry of the policy granted, by the entry's position.
  std::map<std::size_t, int> granted;
};

struct RunRecord {
  std::vector<std::string> command;
  int exit_code = 0;
  Outcome outcome = Outcome::running;
  std::vector<AttemptRecord> attempts;
  /// Its name in the history, which sorts by when it was first kept.
  std::string id;
  std::string host;
  std::string folder;
  /// Empty outside Slurm.
  std::string slurm_job;
  int slurm_restarts = 0;
  /// Its number among the job's gpuruns, if there are several.
  std::optional<int> member;
  Budget budget;
  /// After a repair: what makes the next run succeed at once.
  std::string next_time;
  /// Its gpurun's, on `host`.
  int pid = 0;
  /// As `123_4`, for a task of a Slurm array.
  std::string slurm_task;

  /// From the start of the first attempt to the end of the last.
  [[nodiscard]] double seconds() const {
    return attempts.empty()
               ? 0
               : std::max(attempts.back().started - attempts[0].started, 0.0) + attempts.back().seconds;
  }

  /// For the record of a run that has not ended.
  [[nodiscard]] bool is_under_way(const AttemptRecord& attempt) const {
    return outcome == Outcome::running && &attempt == &attempts.back() && attempt.exit_code == 0;
  }

  /// The last attempt that has a cause; null if none failed.
  [[nodiscard]] const AttemptRecord* last_failure() const {
    const auto found = std::find_if(attempts.rbegin(), attempts.rend(),
                                    [](const AttemptRecord& attempt) { return attempt.diagnosis.cause; });
    return found == attempts.rend() ? nullptr : &*found;
  }

  /// That attempt's; empty if none failed.
  [[nodiscard]] std::string cause_id() const {
    return last_failure() == nullptr ? "" : last_failure()->diagnosis.cause.value_or(Finding()).cause;
  }
};

}  // namespace gpurun
