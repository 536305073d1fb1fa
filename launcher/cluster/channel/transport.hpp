#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "cluster/channel/security.hpp"

namespace gpurun::channel {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;

constexpr std::size_t max_line_bytes = 256U << 10U;

/// Lines to and from one peer. A line over the limit, or a peer that stops reading, ends it.
/// It calls OpenSSL itself: Asio's TLS stream keeps 70 kB of buffers, too much for 1,000 members.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using Line = std::shared_ptr<const std::string>;

  Connection(Tcp::socket socket, Security& security);

  /// Calls `on_open` once the peer has shown the key, and `on_close` once in any case.
  void start(bool as_server);
  /// `line` ends in a newline.
  void send(const Line& line);
  void close_when_sent();
  void close();
  [[nodiscard]] bool is_open() const { return is_open_; }
  /// It closed because the peer no longer answered, not because that hung up.
  [[nodiscard]] bool has_timed_out() const { return has_timed_out_; }
  [[nodiscard]] asio::ip::address own_address() const;

  std::function<void()> on_open;
  std::function<void(const std::string&)> on_line;
  std::function<void()> on_close;

 private:
  /// Does all that can be done without waiting.
  void advance();
  void wait_for(Tcp::socket::wait_type readiness);
  /// After a call to OpenSSL that gave this `result` in place of success: waits, or closes.
  void wait_or_close(int result);
  void shake_hands();
  void read_some();
  void write_unsent();

  Tcp::socket socket_;
  Security& security_;
  Tls tls_{nullptr, SSL_free};
  asio::steady_timer deadline_;
  std::string received_;
  std::list<Line> unsent_;
  bool is_open_ = false;
  bool waits_to_read_ = false;
  bool waits_to_write_ = false;
  bool closing_ = false;
  bool closed_ = false;
  bool has_timed_out_ = false;
};

}  // namespace gpurun::channel
