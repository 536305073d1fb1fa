#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/duration.hpp"
#include "detect/plugin_process.hpp"

namespace gpurun {

/// Feeds one plugin from a thread of its own, so that a slow plugin holds up neither the job nor
/// the other detectors.
class PluginRunner {
 public:
  /// Called on the runner's thread. They must not wait for the runner.
  struct Listener {
    std::function<void(const HostMessage& message, const Event& in_reply_to)> on_message;
    std::function<void(const std::string& why)> on_failure;
  };

  /// `epoch` is the start of the attempt, on the monotonic clock.
  PluginRunner(std::string path, Fields facts, Fields env, Seconds epoch, Listener listener);
  ~PluginRunner();
  PluginRunner(const PluginRunner&) = delete;
  PluginRunner& operator=(const PluginRunner&) = delete;

  /// Never waits. While the plugin is far behind, lines are dropped and counted.
  void post(Event event);
  /// Waits until the plugin has started and has seen every event, or has failed.
  void flush();
  /// Call `flush` first.
  [[nodiscard]] const Strings& patterns() const { return info_.patterns; }
  [[nodiscard]] std::size_t dropped_lines() const { return dropped_lines_; }

 private:
  void run(const std::string& path, const Fields& facts, const Fields& env);
  std::optional<Event> next_event();
  void on_message(const HostMessage& message, const Event& event);

  Seconds epoch_;
  Listener listener_;
  PluginInfo info_;
  std::optional<Seconds> wake_at_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Event> queue_;
  std::size_t queued_bytes_ = 0;
  std::size_t dropped_lines_ = 0;
  bool busy_ = true;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace gpurun
