#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "detect/detector_catalog.hpp"
#include "detect/log_reader.hpp"
#include "detect/plugin_runner.hpp"
#include "model/run_record.hpp"

namespace gpurun {

/// What the detectors have to say since they were last asked.
struct DetectionNews {
  std::vector<Finding> findings;
  Strings warnings;
  /// Pairs of a plugin's request and its argument.
  std::vector<std::pair<std::string, std::string>> requests;
};

/// The rules and plugins at work on one attempt, or on the saved logs of one job.
///
/// Any thread may feed it. The detectors load in the background on the first input, which waits in a
/// bounded backlog meanwhile, so the job never waits for them to start. Where no thread is to be had, they
/// load on the caller's, and the rules work without the plugins.
class Detection {
 public:
  struct Setup {
    /// For plugins. With "live", `on_news` is called, on any thread, when there is news to take.
    Fields facts;
    Fields env;
    std::function<void()> on_news;
  };
  using Edit = std::function<void(std::vector<Finding>&)>;

  /// The catalog must outlive it. Until `close`, only other detections may use its patterns.
  Detection(DetectorCatalog& catalog, Setup setup);
  ~Detection() { close(); }
  Detection(const Detection&) = delete;
  Detection& operator=(const Detection&) = delete;

  /// Loads the detectors now, if no input has done so yet.
  void start();
  [[nodiscard]] bool has_started();
  /// Seconds into the attempt.
  [[nodiscard]] Seconds now() const { return monotonic_now() - epoch_; }

  int open_stream(TextSource source);
  void feed(int stream, std::string_view bytes);
  /// Progress in later streams is not taken to follow the errors of this one.
  void close_stream(int stream);
  /// A whole text, such as an exception that the agent sent.
  void add_text(TextSource source, std::string text);
  void add_event(Event event);
  void add_finding(Finding finding);

  DetectionNews take_news();
  /// Waits until every detector has seen all input. Returns the last lines of the open streams.
  std::vector<Evidence> settle();
  /// After `settle`. `edit` may change the findings before they are ranked. There is no cause unless
  /// `may_have_failed`.
  Diagnosis conclude(bool may_have_failed, const Edit& edit = {});
  /// Ends the plugins. Later input is ignored.
  void close();

 private:
  using Lock = std::unique_lock<std::mutex>;

  static Lock acquire();
  void submit(std::function<void()> work, std::size_t bytes);
  void start_locked(Lock& lock);
  void load();
  void start_plugins();
  void flush_plugins();
  void watch_for_plugins(TextAnalysis& analysis);
  void on_plugin_failure(const std::string& path, const PluginFailure& failure);
  void on_plugin_message(const std::string& path, const HostMessage& message, const Event& event);
  void announce(const std::function<void(DetectionNews&)>& add);
  LogReader& reader(int stream);

  DetectorCatalog& catalog_;
  Setup setup_;
  Seconds epoch_ = monotonic_now();

  /// One for all detections: they share patterns, which are compiled on first use.
  static inline std::mutex mutex_;
  std::condition_variable became_ready_;
  std::thread loader_;
  bool started_ = false;
  bool ready_ = false;
  bool closed_ = false;
  std::deque<std::pair<Seconds, std::function<void()>>> backlog_;
  std::size_t backlog_bytes_ = 0;

  std::unique_ptr<TextAnalysis> analysis_;
  std::map<int, TextSource> sources_;
  std::map<int, std::unique_ptr<LogReader>> readers_;
  std::vector<std::unique_ptr<PluginRunner>> plugins_;
  bool told_of_shortage_ = false;
  /// By pattern id: the plugin, and its own number for the pattern.
  std::map<int, std::pair<PluginRunner*, int>> watchers_;
  std::vector<Finding> refinements_;
  DetectionNews news_;
};

}  // namespace gpurun
