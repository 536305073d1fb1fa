#pragma once

#include <optional>
#include <vector>

#include "base/duration.hpp"

namespace gpurun {

/// An attempt's optimizer steps. It stays small however long the attempt runs.
struct Steps {
  struct Point {
    /// Seconds into the attempt.
    Seconds time = 0;
    long step = 0;
    /// How long a step took around then.
    Seconds seconds = 0;
  };

  /// Step `step` was made at `time`. `typical` is the time of the last few, if that is known.
  void add(Seconds time, long step, std::optional<Seconds> typical);

  /// None if they can't be seen.
  std::optional<long> count;
  Seconds last_at = 0;
  /// Of the last few.
  std::optional<Seconds> seconds;
  /// Spread evenly over the attempt.
  std::vector<Point> points;
  Seconds spacing = 0.5;
};

}  // namespace gpurun
