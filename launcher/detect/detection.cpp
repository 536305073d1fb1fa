#include "detect/detection.hpp"

#include <malloc.h>

#include "diagnosis/root_cause.hpp"
#include "model/marks.hpp"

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
  std::erase_if(event.fields, [](const auto& field) { return mark::is_mark(field.first); });
  if (!cause.evidence.empty()) event.text = cause.evidence[0].text;
  event.fields["cause"] = cause.cause;
  event.fields["summary"] = cause.summary;
  event.fields["frame"] = cause.frame;
  return event;
}

/// The rules change only in the first call, which any other waits for. Input does not.
Strings load_rules(DetectorCatalog& catalog) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  return catalog.load_shipped_packs();
}

}  // namespace

Detection::Detection(DetectorCatalog& catalog, Setup setup) : catalog_(catalog), setup_(std::move(setup)) {}

/// A thread that reads a flood would take the mutex back at once, and keep signals and timers waiting.
Detection::Lock Detection::acquire() {
  static std::mutex turnstile;
  const std::lock_guard in_line(turnstile);
  return Lock(mutex_);
}

void Detection::start() {
  Lock lock = acquire();
  start_locked(lock);
}

bool Detection::has_started() {
  const Lock lock = acquire();
  return started_;
}

void Detection::start_locked(Lock& lock) {
  if (closed_ || std::exchange(started_, true)) return;
  try {
    loader_ = std::thread([this] { load(); });
  } catch (const std::system_error&) {
    lock.unlock();
    load();
    lock = acquire();
  }
}

void Detection::start_plugins() {
  Lock lock = acquire();
  const Strings paths = catalog_.plugins();
  lock.unlock();
  // Nothing else reads `plugins_` before `ready_`.
  for (const std::string& path : paths) {
    const PluginRunner::Listener listener{
        [this, path](const HostMessage& message, const Event& event) {
          on_plugin_message(path, message, event);
        },
        [this, path](const PluginFailure& failure) { on_plugin_failure(path, failure); }};
    plugins_.push_back(std::make_unique<PluginRunner>(path, setup_.facts, setup_.env, epoch_, listener));
  }
}

void Detection::on_plugin_failure(const std::string& path, const PluginFailure& failure) {
  const Lock lock = acquire();
  const bool is_shortage = failure.kind == PluginFailure::Kind::shortage;
  const bool is_known = is_shortage ? std::exchange(told_of_shortage_, true)
                                    : std::ranges::count(catalog_.plugins(), path) == 0;
  if (is_known) return;
  // A shortage may be over by the next attempt.
  if (!is_shortage) catalog_.drop_plugin(path);
  announce([&](DetectionNews& news) {
    news.warnings.push_back(cat("the plugin ", path, " ", failure.what(), "; going on without it",
                                is_shortage ? ", and any other that does not fit the limits" : ""));
  });
}

void Detection::watch_for_plugins(TextAnalysis& analysis) {
  const auto progress = setup_.facts.find("policy.progress-pattern");
  for (const auto& plugin : plugins_) {
    int number = 0;
    for (const auto& pattern : plugin->patterns()) {
      // Whatever else a line is, it shows that the job is not silent.
      const bool is_for_progress =
          pattern == "." || (progress != setup_.facts.end() && pattern == progress->second);
      watchers_[analysis.watch(pattern, is_for_progress)] = {plugin.get(), number++};
    }
  }
}

void Detection::load() {
  start_plugins();
  const Strings warnings = load_rules(catalog_);
  auto analysis = std::make_unique<TextAnalysis>(catalog_.rules(), Matcher::index(catalog_.rules()),
                                                 catalog_.site_rule_count(), setup_.env);
  malloc_trim(0);  // The parsed YAML is several times the size of the rules.
  flush_plugins();

  const Lock lock = acquire();
  watch_for_plugins(*analysis);
  analysis->on_new_finding = [this](const Finding& finding) {
    const bool matters_now = finding.role > Role::hint || finding.urgency != Urgency::none;
    if (!matters_now || !setup_.on_news) return;
    const auto is_alike = [&](const Finding& waiting) {
      return waiting.cause == finding.cause && waiting.role == finding.role;
    };
    if (news_.findings.size() >= max_waiting_news && finding.urgency == Urgency::none &&
        std::ranges::any_of(news_.findings, is_alike))
      return;
    announce([&](DetectionNews& news) { news.findings.push_back(finding); });
  };
  analysis->on_watched_line = [this](int id, Event event) {
    event.watch = watchers_.at(id).second;
    watchers_.at(id).first->post(std::make_shared<Event>(std::move(event)));
  };
  analysis_ = std::move(analysis);
  for (const auto& warning : warnings)
    announce([&](DetectionNews& news) { news.warnings.push_back(warning); });
  for (const auto& [time, work] : std::exchange(backlog_, {})) {
    analysis_->now = time;
    work();
  }
  ready_ = true;
  became_ready_.notify_all();
}

void Detection::announce(const std::function<void(DetectionNews&)>& add) {
  add(news_);
  if (setup_.on_news) setup_.on_news();
}

void Detection::submit(std::function<void()> work, std::size_t bytes) {
  Lock lock = acquire();
  start_locked(lock);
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
  const int stream = static_cast<int>(sources_.size());
  sources_[stream] = std::move(source);
  return stream;
}

LogReader& Detection::reader(int stream) {
  auto& known = readers_[stream];
  if (!known) known = std::make_unique<LogReader>(*analysis_, sources_.at(stream));
  return *known;
}

void Detection::feed(int stream, std::string_view bytes) {
  Lock lock = acquire();
  start_locked(lock);
  const bool live = setup_.facts.contains("live");
  became_ready_.wait(lock, [&] { return ready_ || closed_ || (live && backlog_bytes_ < max_backlog_bytes); });
  if (closed_) return;
  if (!ready_) {
    lock.unlock();
    return submit([this, stream, copy = std::string(bytes)] { reader(stream).feed(copy); }, bytes.size());
  }
  analysis_->now = live ? now() : 0;
  reader(stream).feed(bytes);
  lock.unlock();
  // A file can wait for a plugin, so no line of it is dropped.
  if (!live && !watchers_.empty()) flush_plugins();
}

void Detection::close_stream(int stream) {
  submit(
      [this, stream] {
        reader(stream).finish();
        readers_.erase(stream);
        analysis_->survival.stop();
      },
      0);
}

void Detection::add_text(TextSource source, std::string text) {
  const std::size_t bytes = text.size();
  submit(
      [this, source = std::move(source), text = std::move(text)] {
        LogReader whole(*analysis_, source);
        whole.feed(text);
        whole.finish();
      },
      bytes);
}

void Detection::add_event(Event event) {
  event.time = now();
  submit(
      [this, shared = std::make_shared<const Event>(std::move(event))] {
        for (const auto& plugin : plugins_) plugin->post(shared);
      },
      0);
}

void Detection::add_finding(Finding finding) {
  submit([this, finding = std::move(finding)] { analysis_->report(finding, finding.summary); }, 0);
}

void Detection::on_plugin_message(const std::string& path, const HostMessage& message, const Event& event) {
  if (message.kind == HostMessage::Kind::request) {
    const Lock lock = acquire();
    if (news_.requests.size() >= max_waiting_news) return;
    return announce(
        [&](DetectionNews& news) { news.requests.emplace_back(message.words[0], message.words[1]); });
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

void Detection::flush_plugins() {
  std::vector<PluginRunner*> runners;
  for (const auto& plugin : plugins_) runners.push_back(plugin.get());
  PluginRunner::flush(runners);
}

std::vector<Evidence> Detection::settle() {
  Lock lock = acquire();
  start_locked(lock);
  became_ready_.wait(lock, [&] { return ready_; });
  std::vector<Evidence> excerpt;
  for (const auto& [stream, open] : readers_) {
    open->finish();
    // stderr is opened after stdout, and is where a program says why it gives up.
    if (auto lines = open->excerpt(); !lines.empty()) excerpt = std::move(lines);
  }
  lock.unlock();
  // The cause goes to one plugin after another, so any that are stuck had better be found now, all at once.
  if (setup_.facts.contains("live")) add_event({.kind = EventKind::process, .text = "ping"});
  flush_plugins();
  return excerpt;
}

Diagnosis Detection::conclude(bool may_have_failed, const Edit& edit) {
  Lock lock = acquire();
  std::vector<Finding> findings = analysis_->attributed_findings();
  for (const auto& plugin : plugins_) {
    if (plugin->dropped_lines() == 0) continue;
    news_.warnings.push_back(cat("the plugin ", plugin->path(), " could not keep up, and missed ",
                                 plugin->dropped_lines(), " events"));
  }
  lock.unlock();
  if (edit) edit(findings);
  Diagnosis diagnosis = may_have_failed ? find_root_cause(findings) : without_cause(findings);
  if (!diagnosis.cause) return diagnosis;

  // One after another, so that each sees what the one before made of it, and the result is repeatable.
  for (const auto& plugin : plugins_) {
    if (diagnosis.cause->urgency >= Urgency::overdue && diagnosis.cause->role != Role::stop) break;
    plugin->post(std::make_shared<Event>(cause_event(*diagnosis.cause, now())));
    PluginRunner::flush({plugin.get()});
    const Lock refinement_lock = acquire();
    for (const Finding& refinement : std::exchange(refinements_, {})) refine(*diagnosis.cause, refinement);
  }
  complete(*diagnosis.cause);
  return diagnosis;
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
