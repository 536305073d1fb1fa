#include "cluster/channel/transport.hpp"

#include <netinet/tcp.h>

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
  if (socket_.non_blocking(true, failure)) return close();
  handshake_ = std::make_unique<Handshake>(security_, socket_.native_handle(), as_server);
  deadline_.expires_after(handshake_limit);
  deadline_.async_wait([self = shared_from_this()](Error error) {
    if (!error && !self->is_open()) self->close();
  });
  advance();
}

// NOLINTBEGIN(misc-no-recursion): each call only queues the next.
void Connection::advance() {
  if (!closed_ && !is_open()) shake_hands();
  if (!closed_ && records_) write_unsent(*records_);
  if (!closed_ && records_) read_some(*records_);
}

void Connection::wait_for(Tcp::socket::wait_type readiness) {
  bool& waits = readiness == Tcp::socket::wait_read ? waits_to_read_ : waits_to_write_;
  if (std::exchange(waits, true)) return;
  socket_.async_wait(readiness, [self = shared_from_this(), &waits](Error error) {
    waits = false;
    error ? self->close() : self->advance();
  });
}

void Connection::shake_hands() {
  using State = Handshake::State;
  const State state = handshake_->advance();
  if (state == State::failed) return close();
  if (state != State::done)
    return wait_for(state == State::wants_to_read ? Tcp::socket::wait_read : Tcp::socket::wait_write);
  records_.emplace(std::exchange(handshake_, nullptr)->take_records());
  deadline_.cancel();
  on_open();
}

void Connection::read_some(Records& records) {
  std::array<char, Records::max_text_bytes> bytes;
  Error error;
  const std::size_t count = socket_.read_some(asio::buffer(bytes), error);
  if (error == asio::error::would_block) return wait_for(Tcp::socket::wait_read);
  const auto text = error ? std::nullopt : records.open({bytes.data(), count});
  if (!text) return close();
  for (std::string_view rest = *text; !rest.empty();) {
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

void Connection::write_unsent(Records& records) {
  while (!unsent_.empty()) {
    const std::string_view line = *unsent_.front();
    if (unsent_record_.empty()) {
      const std::string_view piece = line.substr(sealed_bytes_, Records::max_text_bytes);
      auto record = records.seal(piece);
      if (!record) return close();
      unsent_record_ = std::move(*record);
      sealed_bytes_ += piece.size();
    }
    Error error;
    unsent_record_.erase(0, socket_.write_some(asio::buffer(unsent_record_), error));
    if (error) return error == asio::error::would_block ? wait_for(Tcp::socket::wait_write) : close();
    if (!unsent_record_.empty() || sealed_bytes_ < line.size()) continue;
    unsent_.pop_front();
    unsent_record_.shrink_to_fit();
    sealed_bytes_ = 0;
  }
  if (closing_) close();
}
// NOLINTEND(misc-no-recursion)

void Connection::send(const Line& line) {
  if (!records_ || closed_ || line->empty()) return;
  if (unsent_.size() >= max_unsent_lines) return close();
  unsent_.push_back(line);
  if (unsent_.size() == 1) write_unsent(*records_);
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
