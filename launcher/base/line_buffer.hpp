#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace gpurun {

/// Reassembles newline-terminated messages from a socket. A message over the limit is dropped whole.
/// Asio's `async_read_until` can't serve here: callers must take all that has arrived at a moment of their
/// choosing, and some run on threads without a loop.
class LineBuffer {
 public:
  /// Takes what `fd` has now, without waiting. That is bounded, so that a chatty peer can't starve the
  /// caller. Returns false once the stream has ended; `next` may still have messages then.
  bool read_from(int fd) {
    bytes_.erase(0, std::exchange(start_, 0));
    std::array<char, 16384> block;
    for (int reads = 0; reads < 64 && wait_readable(fd, 0); ++reads) {
      const ssize_t count = read(fd, block.data(), block.size());
      if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
      bytes_.append(block.data(), static_cast<std::size_t>(count));
    }
    return true;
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
