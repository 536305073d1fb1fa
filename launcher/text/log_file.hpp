#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace gpurun {

enum class LogContent { text, empty, binary };

struct LogReading {
  LogContent content = LogContent::empty;
  /// Set if the file ended early, as a cut archive does. What came before was passed on.
  std::string damage;
};

/// Streams a saved log as UTF-8, whether it is plain, gzip or UTF-16. "-" is standard input.
/// Nothing of a binary file is passed on. Throws a UserError if the file can't be read.
LogReading read_log(const std::string& path, const std::function<void(std::string_view)>& on_bytes);

}  // namespace gpurun
