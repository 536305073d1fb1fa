#include "cluster/channel/security.hpp"

#include <csignal>
#include <stdexcept>
#include <string_view>

namespace gpurun::channel {
namespace {

constexpr std::string_view key_name = "gpurun-1";

SSL_SESSION* session_for(SSL* ssl) {
  const auto& key = static_cast<Security*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl)))->key();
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

}  // namespace

Security::Security(const std::string& secret) : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes to peers that may have gone.
  SSL_CTX* const native = context_.get();
  if (native == nullptr || SSL_CTX_set_min_proto_version(native, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_max_proto_version(native, TLS1_3_VERSION) != 1 ||
      EVP_Digest(secret.data(), secret.size(), key_.data(), nullptr, EVP_sha256(), nullptr) != 1 ||
      SSL_CTX_set_ciphersuites(native, "TLS_AES_128_GCM_SHA256") != 1)
    throw std::runtime_error("OpenSSL lacks TLS 1.3, SHA-256 or AES-GCM");
  SSL_CTX_set_app_data(native, this);
  SSL_CTX_set_psk_use_session_callback(native, offer_key);
  SSL_CTX_set_psk_find_session_callback(native, find_key);
  SSL_CTX_set_num_tickets(native, 0);
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  // Member 0 has a connection for each other member, and most are idle.
  SSL_CTX_set_mode(native, SSL_MODE_RELEASE_BUFFERS);
}

Tls Security::open(int socket, bool as_server) {
  Tls tls(SSL_new(context_.get()), SSL_free);
  if (!tls || SSL_set_fd(tls.get(), socket) != 1) return {nullptr, SSL_free};
  if (as_server) {
    SSL_set_accept_state(tls.get());
  } else {
    SSL_set_connect_state(tls.get());
    // No certificate is trusted, so a server that shows one in place of the key is refused.
    SSL_set_verify(tls.get(), SSL_VERIFY_PEER, nullptr);
  }
  return tls;
}

}  // namespace gpurun::channel
