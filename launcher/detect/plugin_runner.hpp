#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/duration.hpp"
#include "detect/plugin_process.hpp"
#include "state/journal.hpp"

namespace gpurun {

/// One copy serves all plugins.
using SharedEvent = std::shared_ptr<const Event>;

/// What all plugins of an attempt start with.
struct PluginSetup {
  /// With "live" among them, a job is running. Otherwise the text is a saved log.
  Fields facts;
  Fields env;
  /// From which a plugin that is started again catches up.
  std::shared_ptr<const Journal> journal = std::make_shared<Journal>();
  /// The start of the attempt, on the monotonic clock.
  Seconds epoch = monotonic_now();
};

/// Feeds one plugin from a thread of its own, so that a slow plugin holds up neither the job nor
/// the other detectors. One that stalls or crashes is started again, and hears the journal's records again.
class PluginRunner {
 public:
  /// Called on the runner's thread or, if there is none to be had, by the constructor. They must not wait
  /// for the runner.
  struct Listener {
    std::function<void(const HostMessage& message, const Event& in_reply_to)> on_message;
    /// The runner has given up on the plugin.
    std::function<void(const PluginFailure&)> on_failure;
  };

  /// `setup` must outlive it.
  PluginRunner(std::string path, const PluginSetup& setup, Listener listener);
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
  const PluginSetup& setup_;
  Listener listener_;

  // For the runner's thread.
  std::optional<Strings> patterns_;
  std::optional<Seconds> wake_at_;
  /// The time of the last record that the plugin has taken.
  std::optional<Seconds> heard_until_;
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
