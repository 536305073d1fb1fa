#pragma once

#include <functional>
#include <memory>

#include "views/message.hpp"

namespace gpurun {

/// Writes gpurun's own messages to stderr from another thread, so a stalled reader freezes nothing.
class Console {
 public:
  /// `wake` is called, on another thread, when `is_idle` may have come true. A `quiet` one prints no notes.
  Console(std::function<void()> wake, bool quiet);

  /// Tells it how to ask whether the job's output has stopped in the middle of a line, since a message must
  /// start on a new one. When the job is over, give it nothing; the last answer then serves for one message.
  void follow(std::function<bool()> is_mid_line);

  void note(const std::string& text);
  void warn(const std::string& text) { say(style_.line("warning", text)); }
  void error(const std::string& text) { say(style_.line("error", text)); }
  void show(const Finding& finding, const MessageStyle::Context& context);
  [[nodiscard]] bool is_idle() const;

 private:
  struct Queue;

  void say(const std::string& message);

  std::shared_ptr<Queue> queue_;
  MessageStyle style_;
  bool quiet_;
  std::function<bool()> is_mid_line_;
  bool was_mid_line_ = false;
};

}  // namespace gpurun
