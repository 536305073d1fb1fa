#pragma once

#include "model/run_record.hpp"

namespace gpurun {

/// Whether the attempt at `index` read something that the run had saved before it. Nothing where that can't
/// be seen, or there was nothing to read.
std::optional<bool> has_resumed(const std::vector<AttemptRecord>& attempts, std::size_t index);

/// Where a run's seconds went. docs/weekend.md says what counts as what.
struct Ledger {
  Seconds total = 0;
  Seconds productive = 0;
  Seconds startup = 0;
  Seconds checkpoint = 0;
  Seconds lost = 0;
  Seconds stalled = 0;
  Seconds between = 0;
  Seconds other = 0;
  /// Without steps, all of an attempt is `other`.
  bool has_steps = false;
  /// The attempts that failed after they had begun to train, and what those cost in all.
  int failures = 0;
  Seconds cost_of_failures = 0;
  /// The time between saves that would have lost least; none without both a failure and a timed save.
  std::optional<Seconds> best_interval;

  [[nodiscard]] std::optional<double> goodput() const {
    return has_steps && total > 0 ? std::optional(productive / total) : std::nullopt;
  }
  /// Each part by its name, without the total.
  [[nodiscard]] std::vector<std::pair<std::string, Seconds>> parts() const;
};

Ledger ledger_of(const RunRecord& run);

}  // namespace gpurun
