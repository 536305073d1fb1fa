#include "process/event_loop.hpp"

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace gpurun {
namespace {

namespace asio = boost::asio;

struct Watch {
  Watch(asio::io_context& io, int fd, EventLoop::Callback on_readable)
      : descriptor(io, fd), callback(std::move(on_readable)) {}
  ~Watch() { descriptor.release(); }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  asio::posix::stream_descriptor descriptor;
  EventLoop::Callback callback;
};

void arm(const std::weak_ptr<Watch>& weak) {
  const auto watch = weak.lock();
  if (!watch) return;
  watch->descriptor.async_wait(asio::posix::stream_descriptor::wait_read,
                               [weak](boost::system::error_code error) {
                                 if (error || weak.expired()) return;
                                 // A copy, since the callback may end the subscription that owns it.
                                 const EventLoop::Callback callback = weak.lock()->callback;
                                 callback();
                                 arm(weak);
                               });
}

}  // namespace

struct EventLoop::Context {
  asio::io_context io;
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{io.get_executor()};
  /// One is enough, and in a flood they come faster than the loop takes them.
  std::atomic<bool> wake_is_queued{false};
};

EventLoop::EventLoop() : context_(std::make_shared<Context>()) {}
EventLoop::~EventLoop() = default;

EventLoop::Subscription EventLoop::watch(int fd, Callback on_readable) {
  auto watch = std::make_shared<Watch>(context_->io, fd, std::move(on_readable));
  arm(watch);
  return watch;
}

EventLoop::Subscription EventLoop::after(Seconds delay, Callback callback) {
  const auto duration =
      std::chrono::duration_cast<asio::steady_timer::duration>(std::chrono::duration<double>(delay));
  auto timer = std::make_shared<asio::steady_timer>(context_->io, duration);
  timer->async_wait(
      [weak = std::weak_ptr(timer), callback = std::move(callback)](boost::system::error_code error) {
        if (!error && !weak.expired()) callback();
      });
  return timer;
}

EventLoop::Callback EventLoop::waker() const {
  return [context = context_] {
    std::atomic<bool>& queued = context->wake_is_queued;
    if (!queued.exchange(true)) asio::post(context->io, [&queued] { queued.exchange(false); });
  };
}

void EventLoop::run_until(const std::function<bool()>& condition) {
  while (!condition()) context_->io.run_one();
}

bool EventLoop::run_until(const std::function<bool()>& condition, Seconds limit) {
  if (condition()) return true;
  bool expired = false;
  const Subscription timer = after(limit, [&] { expired = true; });
  run_until([&] { return expired || condition(); });
  return condition();
}

}  // namespace gpurun
