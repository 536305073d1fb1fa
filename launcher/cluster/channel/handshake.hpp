#pragma once

#include <openssl/ssl.h>

#include <array>
#include <memory>
#include <string>

#include "cluster/channel/records.hpp"

namespace gpurun::channel {

/// TLS 1.3 in which both sides prove that they hold the same secret. There are no certificates.
class Security {
 public:
  explicit Security(const std::string& secret);
  Security(const Security&) = delete;
  Security& operator=(const Security&) = delete;
  ~Security() = default;

  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context;
  std::array<unsigned char, 32> key{};
};

/// OpenSSL's handshake on a socket that does not block. It reads no byte past its own.
class Handshake {
 public:
  enum class State { wants_to_read, wants_to_write, failed, done };

  Handshake(Security& security, int socket, bool as_server);
  Handshake(const Handshake&) = delete;
  Handshake& operator=(const Handshake&) = delete;
  ~Handshake() = default;

  /// Does all that can be done without waiting. It is done only if the peer has shown the key.
  State advance();
  /// Once it is done, and only once, since a second copy would use the same nonces.
  Records take_records();

 private:
  friend Security;
  static void note_secret(const SSL* tls, const char* line);

  std::unique_ptr<SSL, decltype(&SSL_free)> tls_;
  std::string own_secret_;
  std::string peers_secret_;
};

}  // namespace gpurun::channel
