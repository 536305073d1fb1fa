#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "cluster/channel/handshake.hpp"

namespace gpurun::channel {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;

constexpr std::size_t max_line_bytes = 256U << 10U;

/// Lines to and from one peer. A line over the limit, or a peer that stops reading, ends it.
/// An idle one holds no buffers, since member 0 has one for each other member.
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
  [[nodiscard]] bool is_open() const { return records_.has_value(); }
  [[nodiscard]] asio::ip::address own_address() const;

  std::function<void()> on_open;
  std::function<void(const std::string&)> on_line;
  std::function<void()> on_close;

 private:
  /// Does all that can be done without waiting.
  void advance();
  void wait_for(Tcp::socket::wait_type readiness);
  void shake_hands();
  void read_some(Records& records);
  void write_unsent(Records& records);

  Tcp::socket socket_;
  Security& security_;
  std::unique_ptr<Handshake> handshake_;
  std::optional<Records> records_;
  asio::steady_timer deadline_;
  std::string received_;
  std::list<Line> unsent_;
  /// Of the first of those lines: how much is in records, and what the socket has not taken of the last.
  std::size_t sealed_bytes_ = 0;
  std::string unsent_record_;
  bool waits_to_read_ = false;
  bool waits_to_write_ = false;
  bool closing_ = false;
  bool closed_ = false;
};

}  // namespace gpurun::channel
