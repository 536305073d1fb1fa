#pragma once

#include <functional>

#include "base/descriptor.hpp"
#include "base/line_buffer.hpp"
#include "cluster/membership.hpp"
#include "process/event_loop.hpp"

namespace gpurun {

/// gpurun's end of the helper that holds the TLS connections. Nothing here waits for it.
class ChannelLink {
 public:
  /// `kind` is one of these; a spoke's one peer is 0.
  /// - `hub`, `spoke`: the role that this member got.
  /// - `joined`, with the address and the interface on our side; `from`, with a line; `lost`.
  /// - `unreached`, with why, while it goes on trying; `stranger`: someone came without the key.
  /// - `problem`, with why it gives up; `closed`: the helper has gone.
  struct News {
    std::string kind;
    int peer = 0;
    std::string text;
  };

  ChannelLink(EventLoop& loop, const Membership& membership, std::function<void(const News&)> on_news);

  /// Lets the helper send what it has, and waits a moment for that.
  ~ChannelLink();
  ChannelLink(const ChannelLink&) = delete;
  ChannelLink& operator=(const ChannelLink&) = delete;

  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }
  [[nodiscard]] pid_t pid() const { return pid_; }

  void send(int peer, const std::string& line) { order(cat(peer, " ", line)); }
  void send_to_admitted(const std::string& line) { order("* " + line); }
  void admit(int peer) { order(cat("admit ", peer)); }
  /// Hangs up once all is sent. A spoke then looks for member 0 at the next port.
  void drop(int peer) { order(cat("drop ", peer)); }

 private:
  void order(const std::string& line);
  void flush();
  void read_news();

  EventLoop& loop_;
  std::function<void(const News&)> on_news_;
  pid_t pid_ = -1;
  Descriptor socket_;
  LineBuffer received_;
  std::string unsent_;
  EventLoop::Subscription watch_;
  EventLoop::Subscription flush_timer_;
};

}  // namespace gpurun
