#include "cluster/channel/transport.hpp"

#include <netinet/tcp.h>

#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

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
  SSL_CTX* const native = context.native_handle();
  if (EVP_Digest(secret.data(), secret.size(), key.data(), nullptr, EVP_sha256(), nullptr) != 1 ||
      SSL_CTX_set_ciphersuites(native, "TLS_AES_128_GCM_SHA256") != 1)
    throw std::runtime_error("OpenSSL lacks SHA-256 or AES-GCM");
  SSL_CTX_set_ex_data(native, security_slot(), this);
  SSL_CTX_set_psk_use_session_callback(native, offer_key);
  SSL_CTX_set_psk_find_session_callback(native, find_key);
  SSL_CTX_set_num_tickets(native, 0);
}

Connection::Connection(Tcp::socket socket, Security& security)
    : stream_(std::move(socket), security.context), deadline_(stream_.get_executor()) {
  watch_liveness(stream_.next_layer().native_handle());
}

void Connection::start(bool as_server) {
  // No certificate is trusted, so a server that shows one in place of the key is refused.
  if (!as_server) stream_.set_verify_mode(asio::ssl::verify_peer);
  deadline_.expires_after(handshake_limit);
  deadline_.async_wait([self = shared_from_this()](Error error) {
    if (!error && !self->open_) self->close();
  });
  stream_.async_handshake(
      as_server ? asio::ssl::stream_base::server : asio::ssl::stream_base::client,
      [self = shared_from_this()](Error error) {
        if (error || self->closed_ || SSL_session_reused(self->stream_.native_handle()) != 1)
          return self->close();
        self->deadline_.cancel();
        self->open_ = true;
        self->on_open();
        self->read_next();
      });
}

// NOLINTBEGIN(misc-no-recursion): each call only queues the next.
void Connection::read_next() {
  asio::async_read_until(stream_, asio::dynamic_buffer(received_, max_line_bytes), '\n',
                         [self = shared_from_this()](Error error, std::size_t length) {
                           if (error || self->closed_) return self->close();
                           const std::string line = self->received_.substr(0, length - 1);
                           self->received_.erase(0, length);
                           self->on_line(line);
                           self->read_next();
                         });
}

void Connection::write_next() {
  asio::async_write(stream_, asio::buffer(*unsent_.front()),
                    [self = shared_from_this()](Error error, std::size_t /*length*/) {
                      self->unsent_.pop_front();
                      if (error || (self->closing_ && self->unsent_.empty())) return self->close();
                      if (!self->unsent_.empty()) self->write_next();
                    });
}
// NOLINTEND(misc-no-recursion)

void Connection::send(const Line& line) {
  if (!open_ || closed_) return;
  if (unsent_.size() >= max_unsent_lines) return close();
  unsent_.push_back(line);
  if (unsent_.size() == 1) write_next();
}

void Connection::close_when_sent() {
  closing_ = true;
  if (unsent_.empty()) close();
}

void Connection::close() {
  if (std::exchange(closed_, true)) return;
  Error ignored;
  stream_.next_layer().close(ignored);
  deadline_.cancel();
  // Not from inside the caller, who may be walking its list of connections.
  asio::post(stream_.get_executor(), [self = shared_from_this()] { self->on_close(); });
}

asio::ip::address Connection::own_address() const {
  Error ignored;
  asio::ip::address address = stream_.next_layer().local_endpoint(ignored).address();
  if (!address.is_v6() || !address.to_v6().is_v4_mapped()) return address;
  return asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6());
}

}  // namespace gpurun::channel
