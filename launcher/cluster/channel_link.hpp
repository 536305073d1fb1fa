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
  struct News {
    enum class Kind {
      coordinating,  ///< This member has become the coordinator.
      joined,        ///< A connection is open. `text` has the address and the interface on our side.
      from,          ///< `text` is a line that came on a connection.
      lost,          ///< `text` is `hangup`, or `timeout` for a peer that no longer answers.
      unreached,     ///< `text` says why the coordinator has not answered; the helper goes on trying.
      stranger,      ///< The other side has another key.
      problem,       ///< `text` says why the helper gives up.
      closed,        ///< The helper has gone.
    };

    Kind kind;
    /// The coordinator numbers its connections from 1. Any other member has only connection 0.
    int connection = 0;
    std::string text;
  };

  ChannelLink(EventLoop& loop, const Membership& membership, std::function<void(const News&)> on_news);

  /// Lets the helper send what it has, and waits a moment for that.
  ~ChannelLink();
  ChannelLink(const ChannelLink&) = delete;
  ChannelLink& operator=(const ChannelLink&) = delete;

  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }
  [[nodiscard]] pid_t pid() const { return pid_; }

  void send(int connection, const std::string& line) { order(fmt::format("{} {}", connection, line)); }
  void send_to_admitted(const std::string& line) { order("* " + line); }
  void admit(int connection) { order(fmt::format("admit {}", connection)); }
  /// Hangs up once all is sent. A member then looks for the coordinator at the next port.
  void drop(int connection) { order(fmt::format("drop {}", connection)); }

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
