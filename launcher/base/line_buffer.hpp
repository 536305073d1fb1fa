#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpurun {

/// Reassembles newline-terminated messages from a socket. A message over the limit is dropped whole.
class LineBuffer {
 public:
  void add(std::string_view bytes) {
    bytes_.erase(0, start_);
    start_ = 0;
    bytes_ += bytes;
  }

  std::optional<std::string> next() {
    while (true) {
      const auto end = bytes_.find('\n', start_);
      if (end == std::string::npos) break;
      std::string line = bytes_.substr(start_, end - start_);
      start_ = end + 1;
      if (!dropping_) return line;
      dropping_ = false;
    }
    if (bytes_.size() - start_ > max_message_bytes) {
      start_ = bytes_.size();
      dropping_ = true;
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t max_message_bytes = 1U << 20U;
  std::string bytes_;
  std::size_t start_ = 0;
  bool dropping_ = false;
};

}  // namespace gpurun
