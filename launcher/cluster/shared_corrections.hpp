#pragma once

#include <vector>

#include "model/finding.hpp"
#include "model/job_spec.hpp"

namespace gpurun {

/// For the coordinator: names the interface by which the other members reach it, in a correction that needs
/// one.
void offer_interface(Finding& cause, const std::string& interface);

/// What one member knows, and may trust, when it hears of a correction.
struct LocalKnowledge {
  const JobSpec& job;
  /// What its own detectors proposed for the attempt.
  std::vector<Correction> diagnosed;
  /// What its own rules would do here.
  std::vector<Correction> of_rules;
  /// By which it reaches the other members.
  std::string interface;
  /// The cause is its own report.
  bool is_origin = false;
};

/// This member's part in each of the cause's corrections. From another member it takes an id and at most a
/// port, an address, a backend or a duration, each checked; what that changes is written here.
/// A correction of another host's own settings is only recorded, and one with a bad value is left out.
std::vector<Correction> localise_corrections(const Finding& cause, const LocalKnowledge& local);

}  // namespace gpurun
