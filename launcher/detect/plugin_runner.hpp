#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/duration.hpp"
#include "detect/plugin_process.hpp"
#include "detect/record_history.hpp"

namespace gpurun {

/// Feeds one plugin from a thread of its own, so that a slow plugin holds up neither the job nor
/// the other detectors. One that stalls or crashes is started again, and hears the process records again.
class PluginRunner {
 public:
  /// Called on the runner's thread or, if there is none to be had, by the constructor. They must not wait
  /// for the runner.
  struct Listener {
    std::function<void(const HostMessage& message, const Event& in_reply_to)> on_message;
    /// The runner has given up on the plugin.
    std::function<void(const PluginFailure&)> on_failure;
  };

  /// `epoch` is the start of the attempt, on the monotonic clock.
  PluginRunner(std::string path, Fields facts, Fields env, Seconds epoch, Listener listener);
  ~PluginRunner();
  PluginRunner(const PluginRunner&) = delete;
  PluginRunner& operator=(const PluginRunner&) = delete;

  /// Never waits. While the plugin is far behind, lines are dropped and counted.
  void post(SharedEvent event);
  /// Waits until each has started and has seen every event, or has failed. They share one time limit.
  static void flush(const std::vector<PluginRunner*>& runners);
  /// Lets the plugin leave, without waiting for that as the destructor does.
  void stop();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Call `flush` first.
  [[nodiscard]] Strings patterns() const { return patterns_.value_or(Strings()); }
  [[nodiscard]] std::size_t dropped_lines();

 private:
  void run();
  void serve();
  bool may_start_again(const PluginFailure& failure);
  SharedEvent next_event();
  void on_message(const HostMessage& message, const Event& event);
  [[nodiscard]] bool is_idle() const { return stopped_ || (queue_.empty() && !busy_); }

  std::string path_;
  Fields facts_;
  Fields env_;
  Seconds epoch_;
  Listener listener_;

  // For the runner's thread.
  std::optional<Strings> patterns_;
  std::optional<Seconds> wake_at_;
  RecordHistory history_;
  /// The event that the plugin has yet to answer, and how often it has failed on it.
  SharedEvent current_;
  int failures_on_current_ = 0;
  std::deque<Seconds> recent_failures_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<SharedEvent> queue_;
  std::size_t queued_bytes_ = 0;
  std::size_t dropped_lines_ = 0;
  bool busy_ = true;
  bool awaited_ = false;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace gpurun
