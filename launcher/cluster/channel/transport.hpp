#pragma once

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <functional>
#include <memory>
#include <string>

namespace gpurun::channel {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;

constexpr std::size_t max_line_bytes = 256U << 10U;

/// TLS 1.3 in which both sides prove that they hold the same secret. There are no certificates.
class Security {
 public:
  explicit Security(const std::string& secret);
  Security(const Security&) = delete;
  Security& operator=(const Security&) = delete;
  ~Security() = default;

  asio::ssl::context context{asio::ssl::context::tlsv13};
  std::array<unsigned char, 32> key{};
};

/// Lines to and from one peer. A line over the limit, or a peer that stops reading, ends it.
/// OpenSSL works on the socket itself, since Asio's TLS stream holds 70 kB of buffers for each idle peer.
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
  [[nodiscard]] bool is_open() const { return open_; }
  [[nodiscard]] asio::ip::address own_address() const;

  std::function<void()> on_open;
  std::function<void(const std::string&)> on_line;
  std::function<void()> on_close;

 private:
  /// Does all that can be done without waiting.
  void advance();
  /// Whether the OpenSSL call that gave `result` is done. If not, it waits for the socket, or closes.
  bool is_done(int result);
  bool shake_hands();
  void read_some();
  void write_unsent();

  Tcp::socket socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_;
  asio::steady_timer deadline_;
  std::string received_;
  std::deque<Line> unsent_;
  bool waits_to_read_ = false;
  bool waits_to_write_ = false;
  bool open_ = false;
  bool closing_ = false;
  bool closed_ = false;
};

}  // namespace gpurun::channel
