#pragma once

#include <functional>
#include <memory>
#include <string>

#include "report/message.hpp"

namespace gpurun {

/// Writes gpurun's own messages to stderr from another thread, so a stalled reader freezes nothing.
class Console {
 public:
  /// `wake` is called, on another thread, when `is_idle` may have come true.
  explicit Console(std::function<void()> wake);

  /// Starts on a new line if the job's output stopped in the middle of one.
  void say(const std::string& message, bool mid_line = false);
  [[nodiscard]] bool is_idle() const;
  [[nodiscard]] const MessageStyle& style() const { return style_; }

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
  MessageStyle style_;
};

}  // namespace gpurun
