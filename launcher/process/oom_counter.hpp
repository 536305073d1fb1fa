#pragma once

#include <optional>
#include <string>

namespace gpurun {

/// Counts the kernel's out-of-memory kills in gpurun's own control group, which the job shares.
class OomCounter {
 public:
  /// `root` stands for `/`, for tests.
  explicit OomCounter(const std::string& root = "");

  /// Kills since this counter was made; nothing where the kernel doesn't say.
  [[nodiscard]] std::optional<int> new_kills() const;
  [[nodiscard]] const std::string& file() const { return file_; }

 private:
  [[nodiscard]] std::optional<int> read() const;

  std::string file_;
  std::optional<int> at_start_;
};

}  // namespace gpurun
