#pragma once

#include <optional>
#include <string>

#include "base/duration.hpp"

namespace gpurun {

/// What is known of how far an attempt got. Times are seconds into the attempt.
struct StartupEvidence {
  /// When a process that is no launcher first imported PyTorch with the agent in it.
  std::optional<Seconds> agent_since;
  /// Some process called init_process_group.
  bool ranks_called = false;
  std::optional<Seconds> ranks_met;
  bool trained = false;
  /// In a script: when the last stage that the agent saw was started.
  Seconds last_stage_started = 0;
  /// How long the job went on after an error that is known only from its text.
  Seconds ran_on = 0;
};

/// Why a failure at `time` can't be called a start-up failure; empty if it may be one. What the
/// job changed until then is another question.
std::string why_not_startup(const StartupEvidence& evidence, const std::string& cause, Seconds time);

}  // namespace gpurun
