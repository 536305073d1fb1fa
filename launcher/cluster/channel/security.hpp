#pragma once

#include <openssl/ssl.h>

#include <array>
#include <memory>
#include <string>

namespace gpurun::channel {

using Tls = std::unique_ptr<SSL, decltype(&SSL_free)>;

/// TLS 1.3 in which both sides prove that they hold the same secret. There are no certificates.
class Security {
 public:
  explicit Security(const std::string& secret);
  Security(const Security&) = delete;
  Security& operator=(const Security&) = delete;
  ~Security() = default;

  /// One end of a connection over `socket`, before its handshake. Null if OpenSSL is out of memory.
  /// After the handshake, the peer has shown the key only if `SSL_session_reused`.
  Tls open(int socket, bool as_server);

  [[nodiscard]] const std::array<unsigned char, 32>& key() const { return key_; }

 private:
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_;
  std::array<unsigned char, 32> key_{};
};

}  // namespace gpurun::channel
