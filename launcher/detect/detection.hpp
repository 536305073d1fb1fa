#pragma once

#include <condition_variable>
#include <deque>

#include "detect/detector_catalog.hpp"
#include "detect/log_reader.hpp"
#include "detect/plugin_runner.hpp"
#include "state/job_state.hpp"

namespace gpurun {

/// What a plugin has asked gpurun to do. docs/plugins.md lists the requests.
struct PluginRequest {
  enum class Kind { sample, dump, answer, share, stalled };

  Kind kind;
  std::string argument;
  /// The plugin's file name.
  std::string plugin;
};

/// What the detectors have to say since they were last asked.
struct DetectionNews {
  std::vector<Finding> findings;
  Strings warnings;
  std::vector<PluginRequest> requests;
};

/// The rules and plugins at work on one attempt, or on the saved logs of one job. Text and observations go
/// in, and findings come out. Any thread may use it.
///
/// The detectors load in the background on the first input, which waits in a bounded backlog meanwhile, so
/// the job never waits for them to start. Where no thread is to be had, they load on the caller's, and the
/// rules work without the plugins.
class Detection {
 public:
  /// The catalog must outlive it. `on_news` is called, on any thread, when there is news to take. Without it,
  /// findings are no news.
  Detection(DetectorCatalog& catalog, PluginSetup setup, std::function<void()> on_news = {});
  ~Detection() { close(); }
  Detection(const Detection&) = delete;
  Detection& operator=(const Detection&) = delete;

  [[nodiscard]] bool has_started();
  /// Seconds into the attempt.
  [[nodiscard]] Seconds now() const { return monotonic_now() - setup_.epoch; }

  /// Returns the number that `feed` takes.
  int open_stream(TextSource source);
  void feed(int stream, std::string_view bytes);
  /// Progress in later streams is not taken to follow the errors of this one.
  void close_stream(int stream);
  /// The state must have applied it already.
  void observe(const Observation& observation, const JobState& state);
  void add_finding(Finding finding);

  DetectionNews take_news();
  /// The first number in the last match of the policy's progress pattern or, if it has none, how many lines
  /// have matched; and when that was. Nothing before the first.
  std::optional<std::pair<long, Seconds>> printed_step();

  /// Waits until every detector has seen all input. Returns the last lines of the open streams.
  std::vector<Evidence> settle();
  /// All findings so far, in order of arrival. Call `settle` first.
  std::vector<Finding> findings();
  /// How the text ends, apart from any failure. Call `settle` first.
  LogEnd log_end();
  /// Shows the cause to each plugin in turn, and adds what they know.
  void refine_by_plugins(Finding& cause);

  /// Ends the plugins. Later input is ignored.
  void close();

 private:
  using Lock = std::unique_lock<std::mutex>;

  Lock acquire();
  /// The same, and starts to load the detectors if nothing has done so yet.
  Lock acquire_started();
  /// Does the work now, or once the detectors have loaded. `bytes` is the memory that it holds until then.
  void submit(std::function<void()> work, std::size_t bytes = 0);
  void load();
  void watch_for_plugins(TextAnalysis& analysis);
  void post_to_plugins(const SharedEvent& record);
  void flush_plugins();
  void on_new_finding(const Finding& finding);
  void on_plugin_failure(const std::string& path, const PluginFailure& failure);
  void on_plugin_message(const std::string& path, const HostMessage& message, const Event& event);
  LogReader& reader(int stream);

  DetectorCatalog& catalog_;
  const PluginSetup setup_;
  const bool is_live_;
  std::function<void()> on_news_;

  std::mutex turnstile_;
  std::mutex mutex_;
  std::condition_variable became_ready_;
  std::thread loader_;
  bool started_ = false;
  bool ready_ = false;
  bool closed_ = false;
  std::deque<std::pair<Seconds, std::function<void()>>> backlog_;
  std::size_t backlog_bytes_ = 0;

  std::unique_ptr<TextAnalysis> analysis_;
  std::vector<TextSource> sources_;
  std::map<int, std::unique_ptr<LogReader>> readers_;
  std::vector<std::unique_ptr<PluginRunner>> plugins_;
  bool told_of_shortage_ = false;
  /// By pattern id: the plugin, and its own number for the pattern.
  std::map<int, std::pair<PluginRunner*, int>> watchers_;
  std::vector<Finding> refinements_;
  DetectionNews news_;
  std::optional<std::pair<long, Seconds>> printed_step_;
  /// By each plugin's path: when it last asked for samples.
  std::map<std::string, Seconds> last_asked_;
};

}  // namespace gpurun
