#include "cluster/channel/handshake.hpp"

#include <openssl/err.h>

#include <csignal>
#include <stdexcept>
#include <utility>

#include "base/text.hpp"

namespace gpurun::channel {
namespace {

constexpr std::string_view key_name = "gpurun-1";

SSL_SESSION* session_for(SSL* ssl) {
  const auto& key = static_cast<Security*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl)))->key;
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

std::string bytes_of_hex(std::string_view hex) {
  const auto digit = [&](std::size_t at) { return OPENSSL_hexchar2int(static_cast<unsigned char>(hex[at])); };
  std::string bytes;
  for (std::size_t at = 0; at + 1 < hex.size(); at += 2)
    bytes += static_cast<char>(16 * digit(at) + digit(at + 1));
  return bytes;
}

}  // namespace

Security::Security(const std::string& secret) : context(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes to peers that may have gone.
  SSL_CTX* const native = context.get();
  if (native == nullptr || SSL_CTX_set_min_proto_version(native, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_max_proto_version(native, TLS1_3_VERSION) != 1 ||
      EVP_Digest(secret.data(), secret.size(), key.data(), nullptr, EVP_sha256(), nullptr) != 1 ||
      SSL_CTX_set_ciphersuites(native, "TLS_AES_128_GCM_SHA256") != 1)
    throw std::runtime_error("OpenSSL lacks TLS 1.3, SHA-256 or AES-GCM");
  SSL_CTX_set_app_data(native, this);
  SSL_CTX_set_psk_use_session_callback(native, offer_key);
  SSL_CTX_set_psk_find_session_callback(native, find_key);
  // A ticket would be the first record, and take the nonce that `Records` starts with.
  SSL_CTX_set_num_tickets(native, 0);
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(native, SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_keylog_callback(native, Handshake::note_secret);
}

Handshake::Handshake(Security& security, int socket, bool as_server)
    : tls_(SSL_new(security.context.get()), SSL_free) {
  if (!tls_ || SSL_set_fd(tls_.get(), socket) != 1 || SSL_set_app_data(tls_.get(), this) != 1) {
    tls_.reset();
  } else if (as_server) {
    SSL_set_accept_state(tls_.get());
  } else {
    SSL_set_connect_state(tls_.get());
    // No certificate is trusted, so a server that shows one in place of the key is refused.
    SSL_set_verify(tls_.get(), SSL_VERIFY_PEER, nullptr);
  }
}

/// OpenSSL gives secrets out in no other way. `line` is `LABEL CLIENT_RANDOM SECRET`.
void Handshake::note_secret(const SSL* tls, const char* line) {
  auto* const handshake = static_cast<Handshake*>(SSL_get_app_data(tls));
  const std::string_view text = line;
  const bool is_servers = text.starts_with("SERVER_TRAFFIC_SECRET_0 ");
  if (handshake == nullptr || (!is_servers && !text.starts_with("CLIENT_TRAFFIC_SECRET_0 "))) return;
  (is_servers == (SSL_is_server(tls) == 1) ? handshake->own_secret_ : handshake->peers_secret_) =
      bytes_of_hex(text.substr(text.rfind(' ') + 1));
}

Handshake::State Handshake::advance() {
  if (!tls_) return State::failed;
  const int result = SSL_do_handshake(tls_.get());
  if (result == 1) return SSL_session_reused(tls_.get()) == 1 ? State::done : State::failed;
  const int need = SSL_get_error(tls_.get(), result);
  ERR_clear_error();  // The queue is the thread's, and would spoil another connection's next call.
  return need == SSL_ERROR_WANT_READ    ? State::wants_to_read
         : need == SSL_ERROR_WANT_WRITE ? State::wants_to_write
                                        : State::failed;
}

Records Handshake::take_records() {
  return {std::exchange(own_secret_, {}), std::exchange(peers_secret_, {})};
}

}  // namespace gpurun::channel
