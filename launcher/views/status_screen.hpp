#pragma once

#include "model/status.hpp"

namespace gpurun {

struct ScreenLine {
  enum class Tone { plain, heading, good, warning, bad };

  /// Printable, and no wider than the screen.
  std::string text;
  Tone tone = Tone::plain;
};

struct ScreenSize {
  int columns = 80;
  int rows = 24;
  /// For the graph: whether the terminal takes more than ASCII. Without a value there is no graph.
  std::optional<bool> has_blocks;
};

/// The verdict first, then the steps, the failures so far, and the ranks, the odd ones first. Ranks that do
/// not fit share a row with those that are like them. `now` is in seconds since 1970.
std::vector<ScreenLine> draw_status(const Status& status, const ScreenSize& size, double now);

/// "104ms", "2.5s"
std::string spell_step_time(double seconds);

}  // namespace gpurun
