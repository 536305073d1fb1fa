#pragma once

#include <functional>
#include <memory>

#include "base/duration.hpp"

namespace gpurun {

/// The main thread's Boost.Asio loop. Asio stays behind this header, which keeps builds quick.
class EventLoop {
 public:
  using Callback = std::function<void()>;
  /// Its callback is called no more once this is gone, which may happen inside the callback.
  using Subscription = std::shared_ptr<void>;

  EventLoop();
  ~EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  /// Calls back whenever `fd` is readable. It must stay open as long as the subscription lives.
  [[nodiscard]] Subscription watch(int fd, Callback on_readable);
  [[nodiscard]] Subscription after(Seconds delay, Callback callback);
  /// A function that any thread may call, at any later time, to make `run_until` look again.
  [[nodiscard]] Callback waker() const;

  void run_until(const std::function<bool()>& condition);
  /// Returns whether the condition came true in time.
  bool run_until(const std::function<bool()>& condition, Seconds limit);

 private:
  struct Context;
  std::shared_ptr<Context> context_;
};

}  // namespace gpurun
