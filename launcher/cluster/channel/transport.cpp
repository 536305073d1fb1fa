#include "cluster/channel/transport.hpp"

#include <netinet/tcp.h>
#include <openssl/err.h>

#include <boost/asio/post.hpp>

namespace gpurun::channel {
namespace {

using Error = boost::system::error_code;

constexpr std::chrono::seconds handshake_limit{10};
constexpr std::size_t max_unsent_lines = 256;

/// The kernel notices a peer that is cut off within half a minute, without waking us.
void watch_liveness(int socket) {
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 2);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 20'000);
  set(IPPROTO_TCP, TCP_NODELAY, 1);
}

}  // namespace

Connection::Connection(Tcp::socket socket, Security& security)
    : socket_(std::move(socket)), security_(security), deadline_(socket_.get_executor()) {
  watch_liveness(socket_.native_handle());
}

void Connection::start(bool as_server) {
  Error failure;
  tls_ = security_.open(socket_.native_handle(), as_server);
  if (!tls_ || socket_.non_blocking(true, failure)) return close();
  deadline_.expires_after(handshake_limit);
  deadline_.async_wait([self = shared_from_this()](Error error) {
    if (!error && !self->is_open()) self->close();
  });
  advance();
}

// NOLINTBEGIN(misc-no-recursion): each call only queues the next.
void Connection::advance() {
  if (!closed_ && !is_open()) shake_hands();
  if (!closed_ && is_open_) write_unsent();
  if (!closed_ && is_open_) read_some();
}

void Connection::wait_for(Tcp::socket::wait_type readiness) {
  bool& waits = readiness == Tcp::socket::wait_read ? waits_to_read_ : waits_to_write_;
  if (std::exchange(waits, true)) return;
  socket_.async_wait(readiness, [self = shared_from_this(), &waits](Error error) {
    waits = false;
    error ? self->close() : self->advance();
  });
}

void Connection::wait_or_close(int result) {
  const int need = SSL_get_error(tls_.get(), result);
  has_timed_out_ =
      need == SSL_ERROR_SYSCALL && (errno == ETIMEDOUT || errno == EHOSTUNREACH || errno == ENETUNREACH);
  ERR_clear_error();  // The queue is the thread's, and would spoil another connection's next call.
  if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) return close();
  wait_for(need == SSL_ERROR_WANT_READ ? Tcp::socket::wait_read : Tcp::socket::wait_write);
}

void Connection::shake_hands() {
  if (const int result = SSL_do_handshake(tls_.get()); result != 1) return wait_or_close(result);
  if (SSL_session_reused(tls_.get()) != 1) return close();
  is_open_ = true;
  deadline_.cancel();
  on_open();
}

void Connection::read_some() {
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> bytes;
  const int count = SSL_read(tls_.get(), bytes.data(), bytes.size());
  if (count <= 0) return wait_or_close(count);
  for (std::string_view rest(bytes.data(), static_cast<std::size_t>(count)); !rest.empty();) {
    const std::size_t end = rest.find('\n');
    received_ += rest.substr(0, end);
    if (received_.size() >= max_line_bytes) return close();
    if (end == std::string_view::npos) break;
    on_line(std::exchange(received_, {}));
    rest.remove_prefix(end + 1);
  }
  // The other peers have their turn first.
  asio::post(socket_.get_executor(), [self = shared_from_this()] { self->advance(); });
}

void Connection::write_unsent() {
  for (; !unsent_.empty(); unsent_.pop_front()) {
    // OpenSSL keeps its place in a line that the socket took only a part of.
    const int count =
        SSL_write(tls_.get(), unsent_.front()->data(), static_cast<int>(unsent_.front()->size()));
    if (count <= 0) return wait_or_close(count);
  }
  if (closing_) close();
}
// NOLINTEND(misc-no-recursion)

void Connection::send(const Line& line) {
  if (!is_open_ || closed_ || line->empty()) return;
  if (unsent_.size() >= max_unsent_lines) return close();
  unsent_.push_back(line);
  if (unsent_.size() == 1) write_unsent();
}

void Connection::close_when_sent() {
  closing_ = true;
  if (unsent_.empty()) close();
}

void Connection::close() {
  if (std::exchange(closed_, true)) return;
  Error ignored;
  socket_.close(ignored);
  deadline_.cancel();
  // Not from inside the caller, who may be walking its list of connections.
  asio::post(socket_.get_executor(), [self = shared_from_this()] { self->on_close(); });
}

asio::ip::address Connection::own_address() const {
  Error ignored;
  asio::ip::address address = socket_.local_endpoint(ignored).address();
  if (!address.is_v6() || !address.to_v6().is_v4_mapped()) return address;
  return asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6());
}

}  // namespace gpurun::channel
