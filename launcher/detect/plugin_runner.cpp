#include "detect/plugin_runner.hpp"

#include <algorithm>

namespace gpurun {
namespace {

constexpr std::size_t max_queued_bytes = 2U << 20U;
constexpr std::chrono::seconds longest_flush{10};
/// A long job may meet any number of failures that are further apart.
constexpr Seconds failure_memory = 600;
constexpr std::size_t max_failures = 3;
constexpr std::size_t max_awaited_stalls = 2;

}  // namespace

PluginRunner::PluginRunner(std::string path, const PluginSetup& setup, Listener listener)
    : path_(std::move(path)), setup_(setup), listener_(std::move(listener)) {
  try {
    thread_ = std::thread([this] { run(); });
  } catch (const std::system_error& error) {
    stopped_ = true;
    listener_.on_failure(
        {PluginFailure::Kind::shortage, fmt::format("could not be started ({})", error.what())});
  }
}

PluginRunner::~PluginRunner() {
  stop();
  if (thread_.joinable()) thread_.join();
}

void PluginRunner::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  queue_.clear();
  changed_.notify_all();
}

std::size_t PluginRunner::dropped_lines() {
  const std::lock_guard lock(mutex_);
  return dropped_lines_;
}

void PluginRunner::post(SharedEvent event) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  const bool is_line = event->kind == EventKind::line;
  if (queued_bytes_ > (is_line ? 1 : 16) * max_queued_bytes) {
    ++dropped_lines_;
    return;
  }
  queued_bytes_ += footprint_of(*event);
  queue_.push_back(std::move(event));
  changed_.notify_all();
}

void PluginRunner::flush(const std::vector<PluginRunner*>& runners) {
  const auto deadline = std::chrono::steady_clock::now() + longest_flush;
  for (PluginRunner* const runner : runners) {
    const std::lock_guard lock(runner->mutex_);
    runner->awaited_ = true;
  }
  for (PluginRunner* const runner : runners) {
    std::unique_lock lock(runner->mutex_);
    if (runner->changed_.wait_until(lock, deadline, [&] { return runner->is_idle(); })) continue;
    // It answers, but too slowly ever to catch up.
    runner->dropped_lines_ += runner->queue_.size();
    runner->queue_.clear();
    runner->queued_bytes_ = 0;
  }
  for (PluginRunner* const runner : runners) {
    std::unique_lock lock(runner->mutex_);
    runner->changed_.wait(lock, [&] { return runner->is_idle(); });
    runner->awaited_ = false;
  }
}

/// Null once the runner has been stopped.
SharedEvent PluginRunner::next_event() {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    const Seconds now = monotonic_now() - setup_.epoch;
    // Events from before the tick was due go first, so that a tick never judges on stale news.
    const bool tick_is_due =
        wake_at_ && now >= *wake_at_ && (queue_.empty() || queue_.front()->time > *wake_at_);
    busy_ = tick_is_due || !queue_.empty();
    if (tick_is_due) {
      wake_at_.reset();
      return std::make_shared<Event>(Event{.kind = EventKind::tick, .time = now});
    }
    if (!queue_.empty()) {
      SharedEvent event = std::move(queue_.front());
      queue_.pop_front();
      queued_bytes_ -= footprint_of(*event);
      return event;
    }
    changed_.notify_all();
    if (wake_at_) changed_.wait_for(lock, std::chrono::duration<double>(*wake_at_ - now));
    if (!wake_at_) changed_.wait(lock);
  }
  return nullptr;
}

void PluginRunner::on_message(const HostMessage& message, const Event& event) {
  if (message.kind != HostMessage::Kind::wake) return listener_.on_message(message, event);
  if (!setup_.facts.contains("live")) return;
  constexpr Seconds shortest = 0.01;
  constexpr Seconds longest = 1e8;
  wake_at_ = monotonic_now() - setup_.epoch +
             std::clamp(to_double(message.words[0]).value_or(longest), shortest, longest);
}

/// One life of the plugin's process.
void PluginRunner::serve() {
  wake_at_.reset();
  PluginProcess process(path_);
  // What the plugin had to say of the past, it has said.
  const auto catch_up = [&](const HostMessage& message) {
    if (!patterns_ || message.kind == HostMessage::Kind::wake) on_message(message, {});
  };
  const Strings patterns = process.start(setup_.facts, setup_.env, catch_up).patterns;
  if (!patterns_) patterns_ = patterns;
  if (patterns != *patterns_) throw PluginFailure(PluginFailure::Kind::unfit, "changed its patterns");
  for (const Observation& past : setup_.journal->read().value_or(std::vector<Observation>())) {
    if (past.record && past.time <= heard_until_) process.deliver(*past.record, catch_up);
  }

  while (current_ || (current_ = next_event())) {
    process.deliver(*current_, [&](const HostMessage& message) { on_message(message, *current_); });
    if (current_->kind == EventKind::process) heard_until_ = current_->time;
    current_.reset();
    failures_on_current_ = 0;
  }
}

bool PluginRunner::may_start_again(const PluginFailure& failure) {
  using Kind = PluginFailure::Kind;
  if ((failure.kind != Kind::crash && failure.kind != Kind::stall) || !setup_.journal->read()) return false;
  const auto event = current_ ? std::optional(current_->kind) : std::nullopt;
  if (event == EventKind::cause) return false;  // Nothing follows it.
  // The new process asks for its own ticks. A line may be what it can't take, but it must miss no record.
  if (event == EventKind::tick || (event == EventKind::line && ++failures_on_current_ > 1)) {
    current_.reset();
    failures_on_current_ = 0;
  }
  const Seconds now = monotonic_now();
  std::erase_if(recent_failures_, [&](Seconds time) { return time < now - failure_memory; });
  recent_failures_.push_back(now);
  const std::lock_guard lock(mutex_);
  const bool holds_us_up = awaited_ && failure.kind == Kind::stall;
  return recent_failures_.size() < (holds_us_up ? max_awaited_stalls : max_failures);
}

void PluginRunner::run() {
  for (bool again = true; again;) {
    try {
      again = false;
      serve();
    } catch (const PluginFailure& failure) {
      again = may_start_again(failure);
      if (!again) listener_.on_failure(failure);
    } catch (const std::exception& error) {
      listener_.on_failure(
          {PluginFailure::Kind::shortage, fmt::format("could not be run ({})", error.what())});
    }
    const std::lock_guard lock(mutex_);
    again = again && !stopped_;
  }
  stop();
}

}  // namespace gpurun
