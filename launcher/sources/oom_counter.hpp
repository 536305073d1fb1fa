#pragma once

#include "model/finding.hpp"

namespace gpurun {

/// Counts the kernel's out-of-memory kills in gpurun's own control group, which the job shares.
class OomCounter {
 public:
  /// `root` stands for `/`, for tests.
  explicit OomCounter(const std::string& root = "");

  /// The kills since this counter was made. Nothing if there were none, or the kernel doesn't say.
  [[nodiscard]] std::optional<Evidence> new_kills() const;

 private:
  [[nodiscard]] std::optional<int> read() const;

  std::string file_;
  std::optional<int> at_start_;
};

}  // namespace gpurun
