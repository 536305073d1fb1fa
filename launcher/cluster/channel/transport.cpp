#include "cluster/channel/transport.hpp"

#include <netinet/tcp.h>

#include <boost/asio/post.hpp>
#include <csignal>

namespace gpurun::channel {
namespace {

using Error = boost::system::error_code;

constexpr std::string_view key_name = "gpurun-1";
constexpr std::chrono::seconds handshake_limit{10};
constexpr std::size_t max_unsent_lines = 256;

/// Asio keeps its own pointer in the context's application data.
int security_slot() {
  static const int slot = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return slot;
}

SSL_SESSION* session_for(SSL* ssl) {
  const auto& key = static_cast<Security*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), security_slot()))->key;
  constexpr std::array<unsigned char, 2> aes_128_gcm_sha256{0x13, 0x01};
  SSL_SESSION* const session = SSL_SESSION_new();
  if (session != nullptr && SSL_SESSION_set1_master_key(session, key.data(), key.size()) == 1 &&
      SSL_SESSION_set_cipher(session, SSL_CIPHER_find(ssl, aes_128_gcm_sha256.data())) == 1 &&
      SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION) == 1)
    return session;
  SSL_SESSION_free(session);
  return nullptr;
}

int offer_key(SSL* ssl, const EVP_MD* /*digest*/, const unsigned char** name, std::size_t* length,
              SSL_SESSION** session) {
  *name = reinterpret_cast<const unsigned char*>(key_name.data());
  *length = key_name.size();
  *session = session_for(ssl);
  return *session == nullptr ? 0 : 1;
}

int find_key(SSL* ssl, const unsigned char* name, std::size_t length, SSL_SESSION** session) {
  const bool is_ours = std::string_view(reinterpret_cast<const char*>(name), length) == key_name;
  *session = is_ours ? session_for(ssl) : nullptr;
  return 1;
}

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

Security::Security(const std::string& secret) {
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes to peers that may have gone.
  SSL_CTX* const native = context.native_handle();
  if (EVP_Digest(secret.data(), secret.size(), key.data(), nullptr, EVP_sha256(), nullptr) != 1 ||
      SSL_CTX_set_ciphersuites(native, "TLS_AES_128_GCM_SHA256") != 1)
    throw std::runtime_error("OpenSSL lacks SHA-256 or AES-GCM");
  SSL_CTX_set_ex_data(native, security_slot(), this);
  SSL_CTX_set_psk_use_session_callback(native, offer_key);
  SSL_CTX_set_psk_find_session_callback(native, find_key);
  SSL_CTX_set_num_tickets(native, 0);
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(native, SSL_MODE_RELEASE_BUFFERS);
}

Connection::Connection(Tcp::socket socket, Security& security)
    : socket_(std::move(socket)),
      tls_(SSL_new(security.context.native_handle()), SSL_free),
      deadline_(socket_.get_executor()) {
  watch_liveness(socket_.native_handle());
}

void Connection::start(bool as_server) {
  Error failure;
  if (!tls_ || socket_.non_blocking(true, failure) || SSL_set_fd(tls_.get(), socket_.native_handle()) != 1)
    return close();
  if (as_server) {
    SSL_set_accept_state(tls_.get());
  } else {
    SSL_set_connect_state(tls_.get());
    // No certificate is trusted, so a server that shows one in place of the key is refused.
    SSL_set_verify(tls_.get(), SSL_VERIFY_PEER, nullptr);
  }
  deadline_.expires_after(handshake_limit);
  deadline_.async_wait([self = shared_from_this()](Error error) {
    if (!error && !self->open_) self->close();
  });
  advance();
}

// NOLINTBEGIN(misc-no-recursion): each call only queues the next.
void Connection::advance() {
  if (closed_ || (!open_ && !shake_hands())) return;
  write_unsent();
  if (!closed_) read_some();
}

bool Connection::is_done(int result) {
  if (result > 0) return true;
  const int need = SSL_get_error(tls_.get(), result);
  ERR_clear_error();  // The queue is the thread's, and would spoil another connection's next call.
  if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) {
    close();
  } else if (bool& waits = need == SSL_ERROR_WANT_READ ? waits_to_read_ : waits_to_write_; !waits) {
    waits = true;
    socket_.async_wait(need == SSL_ERROR_WANT_READ ? Tcp::socket::wait_read : Tcp::socket::wait_write,
                       [self = shared_from_this(), &waits](Error error) {
                         waits = false;
                         error ? self->close() : self->advance();
                       });
  }
  return false;
}

bool Connection::shake_hands() {
  if (!is_done(SSL_do_handshake(tls_.get()))) return false;
  if (SSL_session_reused(tls_.get()) != 1) {
    close();
    return false;
  }
  deadline_.cancel();
  open_ = true;
  on_open();
  return true;
}

void Connection::read_some() {
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  const int count = SSL_read(tls_.get(), record.data(), record.size());
  if (!is_done(count)) return;
  for (std::string_view rest(record.data(), static_cast<std::size_t>(count)); !rest.empty();) {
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
    const std::string& line = *unsent_.front();
    if (!is_done(SSL_write(tls_.get(), line.data(), static_cast<int>(line.size())))) return;
  }
  if (closing_) close();
}
// NOLINTEND(misc-no-recursion)

void Connection::send(const Line& line) {
  if (!open_ || closed_ || line->empty()) return;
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
