#include "run/console.hpp"

#include <mutex>
#include <thread>

#include "process/keeper.hpp"
#include "process/shared_log.hpp"

namespace gpurun {

struct Console::Queue {
  std::mutex mutex;
  std::string unwritten;
  bool writing = false;
  std::function<void()> wake;

  void write_out() {
    std::unique_lock lock(mutex);
    while (!unwritten.empty()) {
      const std::string text = std::exchange(unwritten, {});
      lock.unlock();
      // A gpurun that follows the same file must not take these words for its job's.
      SharedLog(STDERR_FILENO, enclosing_gpurun()).write(text);
      lock.lock();
    }
    writing = false;
    wake();
  }
};

Console::Console(std::function<void()> wake, bool quiet)
    : queue_(std::make_shared<Queue>()), style_(MessageStyle::for_descriptor(STDERR_FILENO)), quiet_(quiet) {
  queue_->wake = std::move(wake);
}

void Console::follow(std::function<bool()> is_mid_line) {
  was_mid_line_ = is_mid_line_ && is_mid_line_();
  is_mid_line_ = std::move(is_mid_line);
}

void Console::note(const std::string& text) {
  if (!quiet_) say(style_.line("note", text));
}

void Console::show(const Finding& finding, const MessageStyle::Context& context) {
  say(style_.finding(finding, context));
}

void Console::say(const std::string& message) {
  const bool mid_line = is_mid_line_ ? is_mid_line_() : std::exchange(was_mid_line_, false);
  std::unique_lock lock(queue_->mutex);
  queue_->unwritten += mid_line ? "\n" + message : message;
  if (std::exchange(queue_->writing, true)) return;
  try {
    std::thread([queue = queue_] { queue->write_out(); }).detach();
  } catch (const std::system_error&) {
    lock.unlock();
    queue_->write_out();
  }
}

bool Console::is_idle() const {
  const std::lock_guard lock(queue_->mutex);
  return !queue_->writing;
}

}  // namespace gpurun
