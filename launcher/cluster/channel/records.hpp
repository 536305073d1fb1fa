#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpurun::channel {

/// The records of TLS 1.3 after its handshake (RFC 8446, 5.2), for TLS_AES_128_GCM_SHA256. The cipher is
/// OpenSSL's, but its own connection object is let go: it holds 19 kB for an idle member, where two keys do.
/// Members send only data, so an alert, a ticket or a change of keys ends the connection.
class Records {
 public:
  static constexpr std::size_t max_text_bytes = 16384;

  /// The handshake's first application traffic secrets.
  Records(std::string_view own_secret, std::string_view peers_secret);
  Records(Records&&) = default;
  Records& operator=(Records&&) = default;
  ~Records() = default;

  /// One record. None for too long a text, or once the key has been used as often as is safe.
  std::optional<std::string> seal(std::string_view text);
  /// The text of the records that `bytes` complete. None, now and later, if one is not the peer's next.
  std::optional<std::string> open(std::string_view bytes);

 private:
  class Key {
   public:
    explicit Key(std::string_view secret);
    /// Seals or opens a whole record in place, as the next one of this direction.
    bool apply(std::string& record, bool seals);

   private:
    std::array<unsigned char, 16> key_{};
    std::array<unsigned char, 12> iv_{};
    std::uint32_t count_ = 0;
    bool is_usable_;
  };

  bool open_record(std::string record, std::string& text);

  Key own_;
  Key peers_;
  std::string unfinished_;
  bool is_broken_ = false;
};

}  // namespace gpurun::channel
