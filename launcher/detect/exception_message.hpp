#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpurun {

/// Whether an exception only wraps another message, as those of DataLoader workers, Ray, TensorFlow, pydantic
/// and Hydra do.
bool is_wrapper(std::string_view exception);

/// Finds a wrapper's real message among the lines after it, where that is no exception of its own.
class WrappedMessage {
 public:
  explicit WrappedMessage(std::string_view wrapper);

  /// Takes the next line without its prefix. Returns the message once it has been seen.
  std::optional<std::string> read(std::string_view indented);
  [[nodiscard]] bool is_over() const { return lines_left_ <= 0; }

 private:
  enum class Layout { next_line, field_and_reason, graph };

  Layout layout_;
  std::string wrapper_;
  std::string previous_;
  int lines_left_;
};

/// What may stand between two lines to make them one, if a terminal or rich broke it at a usual width.
std::vector<std::string_view> seams_between(std::string_view first, std::string_view second);

}  // namespace gpurun
