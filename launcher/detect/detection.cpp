#include "detect/detection.hpp"

#include <malloc.h>

#include <algorithm>
#include <csignal>

#include "diagnosis/exit_finding.hpp"
#include "diagnosis/root_cause.hpp"

namespace gpurun {
namespace {

constexpr std::size_t max_backlog_bytes = 4U << 20U;
constexpr std::size_t max_waiting_news = 1024;

Event cause_event(const Finding& cause, Seconds now) {
  Event event{.kind = EventKind::cause,
              .time = now,
              .rank = cause.rank,
              .pid = cause.pid,
              .host = cause.host,
              .fields = cause.captures};
  if (!cause.evidence.empty()) event.text = cause.evidence[0].text;
  event.fields["cause"] = cause.cause;
  event.fields["summary"] = cause.summary;
  event.fields["frame"] = cause.frame;
  return event;
}

int signal_in_dump(std::string_view headline) {
  if (contains(headline, "Segmentation")) return SIGSEGV;
  if (contains(headline, "Bus error")) return SIGBUS;
  if (contains(headline, "Illegal")) return SIGILL;
  return contains(headline, "Floating") ? SIGFPE : SIGABRT;
}

Finding finding_for_dump(pid_t pid, const Process& process) {
  Finding crash = finding_for_exit(-signal_in_dump(process.dump[0]), std::string(some_rank));
  crash.rank = process.rank;
  crash.host = process.host;
  crash.pid = pid;
  crash.evidence = {{"agent", 0, process.dump[0]}};
  // The innermost frame comes first. A fault in a native thread has no Python frames.
  for (const auto& line : process.dump) {
    if (crash.frame.empty()) crash.frame = user_frame_in(line);
  }
  return crash;
}

}  // namespace

Detection::Detection(DetectorCatalog& catalog, PluginSetup setup, std::function<void()> on_news)
    : catalog_(catalog),
      setup_(std::move(setup)),
      is_live_(setup_.facts.contains("live")),
      on_news_(std::move(on_news)) {}

/// A thread that reads a flood would take the mutex back at once, and keep signals and timers waiting.
Detection::Lock Detection::acquire() {
  const std::lock_guard in_line(turnstile_);
  return Lock(mutex_);
}

Detection::Lock Detection::acquire_started() {
  Lock lock = acquire();
  if (closed_ || std::exchange(started_, true)) return lock;
  try {
    loader_ = std::thread([this] { load(); });
    return lock;
  } catch (const std::system_error&) {
    lock.unlock();
    load();
    return acquire();
  }
}

bool Detection::has_started() {
  const Lock lock = acquire();
  return started_;
}

void Detection::load() {
  // Nothing else reads `plugins_` before `ready_`.
  for (const std::string& path : catalog_.plugins()) {
    const PluginRunner::Listener listener{
        [this, path](const HostMessage& message, const Event& event) {
          on_plugin_message(path, message, event);
        },
        [this, path](const PluginFailure& failure) { on_plugin_failure(path, failure); }};
    plugins_.push_back(std::make_unique<PluginRunner>(path, setup_, listener));
  }
  const Strings warnings = catalog_.load_shipped_packs();
  auto analysis = std::make_unique<TextAnalysis>(catalog_.rules(), catalog_.site_rule_count(), setup_.env);
  malloc_trim(0);  // The parsed YAML is several times the size of the rules.
  flush_plugins();
  watch_for_plugins(*analysis);
  if (on_news_) analysis->on_new_finding = [this](const Finding& finding) { on_new_finding(finding); };

  const Lock lock = acquire();
  analysis_ = std::move(analysis);
  news_.warnings.insert(news_.warnings.end(), warnings.begin(), warnings.end());
  for (const auto& [time, work] : std::exchange(backlog_, {})) {
    analysis_->now = time;
    work();
  }
  ready_ = true;
  became_ready_.notify_all();
  if (on_news_) on_news_();
}

void Detection::watch_for_plugins(TextAnalysis& analysis) {
  for (const auto& plugin : plugins_) {
    int number = 0;
    for (const auto& pattern : plugin->patterns()) {
      // Whatever else a line is, it shows that the job is not silent.
      const bool is_for_progress =
          pattern == "." || pattern == value_at(setup_.facts, "policy.progress-pattern");
      watchers_[analysis.watch(pattern, is_for_progress)] = {plugin.get(), number++};
    }
  }
  const Pattern progress(value_at(setup_.facts, "policy.progress-pattern"));
  const int own_watch = progress.expression().empty() ? -1 : analysis.watch(progress.expression(), true);
  analysis.on_watched_line = [this, progress, own_watch](int id, Event event) {
    if (id == own_watch) {
      const std::string_view line = event.text;
      const std::string_view match =
          progress.find(line).value_or(progress.find(line.substr(parse_prefix(line).length)).value_or(""));
      const std::string_view number = match.substr(std::min(match.find_first_of("0123456789"), match.size()));
      const long counted = printed_step_ ? printed_step_->first + 1 : 1;
      printed_step_ = {to_int(number.substr(0, number.find_first_not_of("0123456789"))).value_or(counted),
                       event.time};
      return;
    }
    event.watch = watchers_.at(id).second;
    watchers_.at(id).first->post(std::make_shared<Event>(std::move(event)));
  };
}

void Detection::on_new_finding(const Finding& finding) {
  if (finding.role <= Role::hint && finding.urgency == Urgency::none) return;
  const auto is_alike = [&](const Finding& waiting) {
    return waiting.cause == finding.cause && waiting.role == finding.role;
  };
  if (news_.findings.size() >= max_waiting_news && finding.urgency == Urgency::none &&
      std::ranges::any_of(news_.findings, is_alike))
    return;
  news_.findings.push_back(finding);
  on_news_();
}

void Detection::submit(std::function<void()> work, std::size_t bytes) {
  const Lock lock = acquire_started();
  if (closed_) return;
  if (ready_) {
    analysis_->now = now();
    return work();
  }
  backlog_bytes_ += bytes + sizeof work;
  backlog_.emplace_back(now(), std::move(work));
}

int Detection::open_stream(TextSource source) {
  const Lock lock = acquire();
  sources_.push_back(std::move(source));
  return static_cast<int>(sources_.size()) - 1;
}

LogReader& Detection::reader(int stream) {
  auto& known = readers_[stream];
  if (!known) known = std::make_unique<LogReader>(*analysis_, sources_.at(static_cast<std::size_t>(stream)));
  return *known;
}

void Detection::feed(int stream, std::string_view bytes) {
  Lock lock = acquire_started();
  became_ready_.wait(lock,
                     [&] { return ready_ || closed_ || (is_live_ && backlog_bytes_ < max_backlog_bytes); });
  if (closed_) return;
  if (!ready_) {
    lock.unlock();
    return submit([this, stream, copy = std::string(bytes)] { reader(stream).feed(copy); }, bytes.size());
  }
  analysis_->now = is_live_ ? now() : 0;
  reader(stream).feed(bytes);
  lock.unlock();
  // A file can wait for a plugin, so no line of it is dropped.
  if (!is_live_ && !watchers_.empty()) flush_plugins();
}

void Detection::close_stream(int stream) {
  submit([this, stream] {
    reader(stream).finish();
    readers_.erase(stream);
    analysis_->survival.stop();
  });
}

void Detection::observe(const Observation& observation, const JobState& state) {
  const Process* const process = state.find(observation.process);
  if (const auto* const exception = std::get_if<seen::Exception>(&observation.what)) {
    TextSource source = state.source_for("agent", observation.process);
    source.numbered = false;
    source.fatal = !exception->is_pending && (process->called || !process->is_helper);
    const auto read = [this, source, text = exception->text] {
      LogReader whole(*analysis_, source);
      whole.feed(text);
      whole.finish();
    };
    submit(read, exception->text.size());
  }
  const auto* const milestone = std::get_if<seen::Milestone>(&observation.what);
  if (milestone != nullptr && *milestone == seen::Milestone::gone && !process->dump.empty())
    add_finding(finding_for_dump(observation.process.pid, *process));
  if (std::holds_alternative<seen::Hello>(observation.what))
    submit([this] { analysis_->shows_python = true; });
  if (observation.record) post_to_plugins(observation.record);
}

void Detection::post_to_plugins(const SharedEvent& record) {
  submit([this, record] {
    // Thousands of ranks answer each question, so only those who asked hear them.
    const bool is_answer = record->text == "sample" && record->fields.contains("own_pid");
    constexpr Seconds longest_answer = 10;
    for (const auto& plugin : plugins_) {
      const auto asked = last_asked_.find(plugin->path());
      if (!is_answer || (asked != last_asked_.end() && record->time < asked->second + longest_answer))
        plugin->post(record);
    }
  });
}

void Detection::add_finding(Finding finding) {
  submit([this, finding = std::move(finding)] { analysis_->report(finding, finding.summary); });
}

void Detection::on_plugin_failure(const std::string& path, const PluginFailure& failure) {
  const Lock lock = acquire();
  // A shortage may be over by the next attempt.
  const bool is_shortage = failure.kind == PluginFailure::Kind::shortage;
  if (is_shortage ? std::exchange(told_of_shortage_, true) : !catalog_.drop_plugin(path)) return;
  news_.warnings.push_back(fmt::format("the plugin {} {}; going on without it{}", path, failure.what(),
                                       is_shortage ? ", and any other that does not fit the limits" : ""));
  if (on_news_) on_news_();
}

void Detection::on_plugin_message(const std::string& path, const HostMessage& message, const Event& event) {
  using enum PluginRequest::Kind;
  static const std::map<std::string, PluginRequest::Kind> requests{
      {"sample", sample}, {"dump", dump}, {"answer", answer}, {"share", share}, {"stalled", stalled}};
  if (message.kind == HostMessage::Kind::request && requests.contains(message.words[0]) && on_news_) {
    const Lock lock = acquire();
    if (message.words[0] == "sample") last_asked_[path] = now();
    if (news_.requests.size() < max_waiting_news)
      news_.requests.push_back(
          {requests.at(message.words[0]), message.words[1], std::string(base_name(path))});
    return on_news_();
  }
  if (message.kind != HostMessage::Kind::finding) return;
  Finding finding = message.finding;
  for (auto& evidence : finding.evidence) evidence.source = replace_all(base_name(path), ".so", " plugin");
  if (event.kind == EventKind::cause) {
    const Lock lock = acquire();
    if (refinements_.size() < max_waiting_news) refinements_.push_back(std::move(finding));
    return;
  }
  if (event.kind == EventKind::line) {
    const auto line = std::strtoull(event.field("line").c_str(), nullptr, 10);
    finding.evidence.insert(finding.evidence.begin(), {event.field("source"), line, printable(event.text)});
    if (!finding.rank) finding.rank = event.rank;
    if (finding.host.empty()) finding.host = event.host;
    // It arrives after the rules' findings for the same line, and knows better than a catch-all.
    finding.explains = {"user.error?", "unknown"};
  }
  add_finding(std::move(finding));
}

DetectionNews Detection::take_news() {
  const Lock lock = acquire();
  return std::exchange(news_, {});
}

std::optional<std::pair<long, Seconds>> Detection::printed_step() {
  const Lock lock = acquire();
  return printed_step_;
}

void Detection::flush_plugins() {
  std::vector<PluginRunner*> runners;
  for (const auto& plugin : plugins_) runners.push_back(plugin.get());
  PluginRunner::flush(runners);
}

std::vector<Evidence> Detection::settle() {
  Lock lock = acquire_started();
  became_ready_.wait(lock, [&] { return ready_; });
  std::vector<Evidence> excerpt;
  for (const auto& [stream, open] : readers_) {
    open->finish();
    // stderr is opened after stdout, and is where a program says why it gives up.
    if (auto lines = open->excerpt(); !lines.empty()) excerpt = std::move(lines);
  }
  lock.unlock();
  // The cause goes to one plugin after another, so any that are stuck had better be found now, all at once.
  if (is_live_) post_to_plugins(std::make_shared<Event>(Event{EventKind::process, now(), "ping"}));
  flush_plugins();
  return excerpt;
}

std::vector<Finding> Detection::findings() {
  const Lock lock = acquire();
  for (const auto& plugin : plugins_) {
    if (const std::size_t missed = plugin->dropped_lines(); missed > 0)
      news_.warnings.push_back(
          fmt::format("the plugin {} could not keep up, and missed {} events", plugin->path(), missed));
  }
  return analysis_->attributed_findings();
}

LogEnd Detection::log_end() {
  const Lock lock = acquire();
  return analysis_->end.value_or(LogEnd());
}

void Detection::refine_by_plugins(Finding& cause) {
  // One after another, so that each sees what the one before made of it, and the result is repeatable.
  for (const auto& plugin : plugins_) {
    if (cause.urgency >= Urgency::overdue && cause.role != Role::stop) break;
    plugin->post(std::make_shared<Event>(cause_event(cause, now())));
    PluginRunner::flush({plugin.get()});
    const Lock lock = acquire();
    for (const Finding& refinement : std::exchange(refinements_, {})) refine(cause, refinement);
  }
}

void Detection::close() {
  Lock lock = acquire();
  if (std::exchange(closed_, true)) return;
  became_ready_.notify_all();
  became_ready_.wait(lock, [&] { return ready_ || !started_; });
  lock.unlock();
  if (loader_.joinable()) loader_.join();
  for (const auto& plugin : plugins_) plugin->stop();
  plugins_.clear();
}

}  // namespace gpurun
