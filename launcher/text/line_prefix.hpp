#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpurun {

enum class LogLevel { none, info, warning, error };

/// What launchers and loggers put in front of a line, in any number of layers.
struct LinePrefix {
  std::size_t length = 0;
  /// PyTorch's own `[rank3]:`, or a logger's `[Rank 3]`.
  std::optional<int> rank;
  /// A launcher's number for the process (`3: `, `[1,3]<stderr>:`, `[default3]:`), which may be a node's
  /// number or a local rank.
  std::optional<int> label;
  std::optional<int> pid;
  std::string_view host;
  LogLevel level = LogLevel::none;
  /// Seconds since the start of the year, if the prefix has a date and a time.
  std::optional<double> stamp;

  /// Equal for the lines of one process, as far as prefixes can tell.
  [[nodiscard]] std::uint64_t writer() const;
};

/// `line` is plain text. The body keeps its indentation. The first `at_least` bytes are known to be prefix.
LinePrefix parse_prefix(std::string_view line, std::size_t at_least = 0);

}  // namespace gpurun
