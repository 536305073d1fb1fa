#include "detect/plugin_runner.hpp"

#include <algorithm>

namespace gpurun {
namespace {

constexpr std::size_t max_queued_bytes = 2U << 20U;
constexpr Seconds longest_flush = 10;

std::size_t footprint(const Event& event) {
  return sizeof event + event.text.size() + 128 * event.fields.size();
}

}  // namespace

PluginRunner::PluginRunner(std::string path, Fields facts, Fields env, Seconds epoch, Listener listener)
    : epoch_(epoch),
      listener_(std::move(listener)),
      thread_([this, path = std::move(path), facts = std::move(facts), env = std::move(env)] {
        run(path, facts, env);
      }) {}

PluginRunner::~PluginRunner() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void PluginRunner::post(Event event) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  const bool is_line = event.kind == EventKind::line;
  if (queued_bytes_ > (is_line ? 1 : 16) * max_queued_bytes) {
    ++dropped_lines_;
    return;
  }
  queued_bytes_ += footprint(event);
  queue_.push_back(std::move(event));
  changed_.notify_all();
}

void PluginRunner::flush() {
  std::unique_lock lock(mutex_);
  const auto is_idle = [&] { return stopped_ || (queue_.empty() && !busy_); };
  if (changed_.wait_for(lock, std::chrono::duration<double>(longest_flush), is_idle)) return;
  // It answers, but too slowly ever to catch up.
  dropped_lines_ += queue_.size();
  queue_.clear();
  queued_bytes_ = 0;
  changed_.wait(lock, is_idle);
}

std::optional<Event> PluginRunner::next_event() {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    const Seconds now = monotonic_now() - epoch_;
    // Events from before the tick was due go first, so that a tick never judges on stale news.
    const bool tick_is_due =
        wake_at_ && now >= *wake_at_ && (queue_.empty() || queue_.front().time > *wake_at_);
    busy_ = tick_is_due || !queue_.empty();
    if (tick_is_due) {
      wake_at_.reset();
      return Event{.kind = EventKind::tick, .time = now};
    }
    if (!queue_.empty()) {
      Event event = std::move(queue_.front());
      queue_.pop_front();
      queued_bytes_ -= footprint(event);
      return event;
    }
    changed_.notify_all();
    if (wake_at_) changed_.wait_for(lock, std::chrono::duration<double>(*wake_at_ - now));
    if (!wake_at_) changed_.wait(lock);
  }
  return std::nullopt;
}

void PluginRunner::on_message(const HostMessage& message, const Event& event) {
  if (message.kind != HostMessage::Kind::wake) return listener_.on_message(message, event);
  constexpr Seconds shortest = 0.01;
  constexpr Seconds longest = 1e8;
  wake_at_ =
      monotonic_now() - epoch_ + std::clamp(to_double(message.words[0]).value_or(longest), shortest, longest);
}

void PluginRunner::run(const std::string& path, const Fields& facts, const Fields& env) {
  try {
    PluginProcess process(path);
    info_ = process.start(facts, env, [&](const HostMessage& message) { on_message(message, {}); });
    while (const auto event = next_event()) {
      process.deliver(*event, [&](const HostMessage& message) {
        if (message.kind != HostMessage::Kind::wake || facts.contains("live")) on_message(message, *event);
      });
    }
  } catch (const std::exception& error) {
    listener_.on_failure(error.what());
  }
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  queue_.clear();
  changed_.notify_all();
}

}  // namespace gpurun
