#include "cluster/channel/records.hpp"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <memory>
#include <span>

#include "base/text.hpp"

namespace gpurun::channel {
namespace {

constexpr char application_data = 23;
constexpr std::string_view header_start = "\x17\x03\x03";
constexpr std::size_t header_bytes = 5;
constexpr std::size_t tag_bytes = 16;
constexpr std::size_t max_body_bytes = Records::max_text_bytes + 1 + tag_bytes;
// RFC 8446, 5.5 allows 2^24.5 under one key.
constexpr std::uint32_t max_records = 1U << 24U;

/// HKDF-Expand-Label (RFC 8446, 7.1), which is one HMAC for a result this short.
bool expand(std::string_view secret, std::string_view label, std::span<unsigned char> result) {
  const std::string name = cat("tls13 ", label);
  const std::string info =
      cat('\0', static_cast<char>(result.size()), static_cast<char>(name.size()), name, '\0', '\1');
  std::array<unsigned char, 32> block{};
  if (secret.size() != block.size() ||
      HMAC(EVP_sha256(), secret.data(), block.size(), reinterpret_cast<const unsigned char*>(info.data()),
           info.size(), block.data(), nullptr) == nullptr)
    return false;
  std::copy_n(block.begin(), result.size(), result.begin());
  return true;
}

std::size_t body_size_in(std::string_view header) {
  return std::size_t{256} * static_cast<unsigned char>(header[3]) + static_cast<unsigned char>(header[4]);
}

}  // namespace

Records::Key::Key(std::string_view secret)
    : is_usable_(expand(secret, "key", key_) && expand(secret, "iv", iv_)) {}

bool Records::Key::apply(std::string& record, bool seals) {
  if (!is_usable_ || count_ >= max_records) return false;
  auto nonce = iv_;
  for (std::size_t byte = 0; byte < sizeof count_; ++byte)
    nonce[nonce.size() - 1 - byte] ^= static_cast<unsigned char>(count_ >> 8 * byte);
  ++count_;

  auto* const header = reinterpret_cast<unsigned char*>(record.data());
  unsigned char* const body = header + header_bytes;
  const auto size = static_cast<int>(record.size() - header_bytes - tag_bytes);
  unsigned char* const tag = body + size;
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owner(EVP_CIPHER_CTX_new(),
                                                                              EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* const cipher = owner.get();
  int written = 0;
  return cipher != nullptr &&
         EVP_CipherInit_ex(cipher, EVP_aes_128_gcm(), nullptr, key_.data(), nonce.data(), seals ? 1 : 0) ==
             1 &&
         EVP_CipherUpdate(cipher, nullptr, &written, header, header_bytes) == 1 &&
         EVP_CipherUpdate(cipher, body, &written, body, size) == 1 &&
         (seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, tag_bytes, tag) == 1) &&
         EVP_CipherFinal_ex(cipher, tag, &written) == 1 &&
         (!seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, tag_bytes, tag) == 1);
}

Records::Records(std::string_view own_secret, std::string_view peers_secret)
    : own_(own_secret), peers_(peers_secret) {}

std::optional<std::string> Records::seal(std::string_view text) {
  const std::size_t size = text.size() + 1 + tag_bytes;
  if (size > max_body_bytes) return std::nullopt;
  std::string record =
      cat(header_start, static_cast<char>(size / 256), static_cast<char>(size % 256), text, application_data);
  record.resize(header_bytes + size);
  return own_.apply(record, true) ? std::optional(std::move(record)) : std::nullopt;
}

bool Records::open_record(std::string record, std::string& text) {
  if (!peers_.apply(record, false)) return false;
  const auto padded = std::string_view(record).substr(header_bytes, body_size_in(record) - tag_bytes);
  const std::size_t type = padded.find_last_not_of('\0');
  if (type == std::string_view::npos || padded[type] != application_data) return false;
  text += padded.substr(0, type);
  return true;
}

std::optional<std::string> Records::open(std::string_view bytes) {
  std::string text;
  unfinished_ += bytes;
  std::string_view rest = unfinished_;
  while (!is_broken_ && rest.size() >= header_bytes) {
    const std::size_t size = body_size_in(rest);
    is_broken_ = !rest.starts_with(header_start) || size <= tag_bytes || size > max_body_bytes;
    if (is_broken_ || rest.size() < header_bytes + size) break;
    is_broken_ = !open_record(std::string(rest.substr(0, header_bytes + size)), text);
    rest.remove_prefix(header_bytes + size);
  }
  // An assignment would keep the memory.
  std::string(is_broken_ ? "" : rest).swap(unfinished_);
  return is_broken_ ? std::nullopt : std::optional(std::move(text));
}

}  // namespace gpurun::channel
