#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/duration.hpp"

namespace gpurun {

/// A file or folder that the job saved after it had begun to train. Times are seconds into the attempt.
struct Checkpoint {
  std::string path;
  /// The attempt's steps until then.
  std::optional<long> step;
  Seconds started = 0;
  /// None if the save failed, or its process died in it.
  std::optional<Seconds> finished;
  /// By this it is found again after a rename. 0 if unknown.
  std::uint64_t inode = 0;
  /// It was found by the policy's pattern, so loading it can't be seen.
  bool is_by_pattern = false;
};

struct Checkpoints {
  /// The newest file that an attempt loaded, of those that were there when it started.
  struct Loaded {
    std::string path;
    /// Seconds since 1970.
    double modified = 0;
  };

  /// The last few, the oldest first.
  std::vector<Checkpoint> saved;
  /// For how long saves held the training up, and at how many different steps they were made.
  Seconds seconds = 0;
  int count = 0;
  std::optional<Loaded> loaded;

  /// Null if none was finished.
  [[nodiscard]] const Checkpoint* last_finished() const {
    for (auto one = saved.rbegin(); one != saved.rend(); ++one) {
      if (one->finished) return &*one;
    }
    return nullptr;
  }
};

}  // namespace gpurun
