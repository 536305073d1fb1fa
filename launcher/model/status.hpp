#pragma once

#include "model/run_record.hpp"

namespace gpurun {

struct RankStatus {
  /// None for a job of one process that has no number.
  std::optional<int> rank;
  std::string host;
  std::optional<long> step;
  /// "running", "waiting" in a collective, "idle", "silent" or "ended".
  std::string state;
  /// Its own code's innermost frame.
  std::string frame;
  /// The share of its recent steps' time that it waited for the other ranks.
  std::optional<double> waiting;
  /// The shares of its recent steps' time, by phase.
  std::map<std::string, double> phases;
  /// As "GPU 3 97%", and what throttles it.
  std::string gpu;
};

/// `lost` is never stored: a reader concludes it.
enum class RunState { starting, training, stalled, retrying, ended, lost };

constexpr std::array<std::string_view, 6> run_state_names{"starting", "training", "stalled",
                                                          "retrying", "ended",    "lost"};

constexpr std::string_view name_of(RunState state) {
  return run_state_names.at(static_cast<std::size_t>(state));
}

/// How a run stands. `status`, `top` and the metrics are drawn from it.
struct Status {
  RunState state = RunState::starting;
  /// With the attempt that is running as its last, and that attempt's notices as its findings.
  RunRecord run;
  std::vector<RankStatus> ranks;
  /// While it is stalled: what it waits for.
  std::string stall;
  /// Seconds since 1970.
  double updated = 0;

  [[nodiscard]] const AttemptRecord& attempt() const { return run.attempts.back(); }
};

}  // namespace gpurun
