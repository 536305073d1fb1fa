#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/finding.hpp"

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
};

/// `running` appears only in the report that a hook gets while the job goes on.
enum class Outcome { running, succeeded, repaired, failed, killed, interrupted };

struct AttemptRecord {
  int number = 1;
  double seconds = 0;
  int exit_code = 0;
  Diagnosis diagnosis;
  /// The corrections in force during this attempt.
  std::vector<Correction> corrections;
  /// What gpurun did after it, in words.
  std::string action;
};

struct RunRecord {
  std::vector<std::string> command;
  int exit_code = 0;
  Outcome outcome = Outcome::running;
  std::vector<AttemptRecord> attempts;
};

}  // namespace gpurun
