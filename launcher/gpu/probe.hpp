#pragma once

#include "process/helper_process.hpp"

namespace gpurun {

/// What one run of the probe gave.
struct Probe {
  /// What it printed before it ended, for `Inventory::parse`.
  std::string text;
  HelperProcess::End end = HelperProcess::End::finished;
  /// A cause and words, if it did not finish.
  std::string trouble;

  /// The text, with the trouble as one more problem.
  [[nodiscard]] std::string with_trouble() const;
};

/// With it gpurun only prints the probe's text, for the agent in a rank that has failed.
inline constexpr std::string_view probe_flag = "--internal-probe";

inline constexpr Seconds longest_probe = 120;
/// A Slurm hook must have time left to act on what was found until then, and a failed rank must exit.
inline constexpr Seconds longest_probe_in_hook = 35;

/// Ends the probe when it has been silent for longer than this machine's GPUs can take to start, and in any
/// case after `longest`.
Probe run_probe(Environment env, Seconds longest = longest_probe,
                const std::function<void()>& while_waiting = {});

/// The text that `Inventory::parse` reads. A probe that is missing, crashes or hangs adds a problem to it.
std::string probe_gpus(Environment env, const std::function<void()>& while_waiting = {});

/// Nothing on another machine.
std::optional<std::string> jetson_release();

}  // namespace gpurun
