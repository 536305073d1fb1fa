#include "stream/log_file.hpp"

#include <fcntl.h>
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace gpurun {
namespace {

constexpr unsigned read_bytes = 128 * 1024;
constexpr std::size_t sniffed_bytes = 4096;

enum class Encoding { utf8, utf16_little, utf16_big };

Encoding sniff_encoding(std::string_view start) {
  if (start.starts_with("\xFF\xFE")) return Encoding::utf16_little;
  if (start.starts_with("\xFE\xFF")) return Encoding::utf16_big;
  // Without a byte order mark, mostly-ASCII UTF-16 has a zero in every other byte.
  std::size_t even_zeros = 0;
  std::size_t odd_zeros = 0;
  for (std::size_t i = 0; i < start.size(); ++i)
    (i % 2 == 0 ? even_zeros : odd_zeros) += start[i] == 0 ? 1 : 0;
  if (odd_zeros > start.size() / 4 && even_zeros <= odd_zeros / 16) return Encoding::utf16_little;
  if (even_zeros > start.size() / 4 && odd_zeros <= even_zeros / 16) return Encoding::utf16_big;
  return Encoding::utf8;
}

/// Runs of zeros prove nothing: network file systems and truncated logs leave them in text.
bool looks_binary(std::string_view start) {
  const auto is_odd = [](char c) { return c > 0 && c < ' ' && !contains("\t\n\r\f\b\a\x1b", {&c, 1}); };
  const auto zeros = static_cast<std::size_t>(std::ranges::count(start, '\0'));
  const auto odd = static_cast<std::size_t>(std::ranges::count_if(start, is_odd));
  return odd * 20 > start.size() - zeros;
}

class Utf16Decoder {
 public:
  explicit Utf16Decoder(bool big_endian) : big_endian_(big_endian) {}

  std::string_view decode(std::string_view bytes) {
    text_.clear();
    for (const char byte : bytes) {
      const unsigned value = static_cast<unsigned char>(byte);
      if (first_byte_) add_unit(big_endian_ ? *first_byte_ << 8U | value : value << 8U | *first_byte_);
      first_byte_ = first_byte_ ? std::nullopt : std::optional(value);
    }
    return text_;
  }

 private:
  void add_unit(unsigned unit) {
    if (unit >= 0xD800 && unit < 0xDC00) {
      high_surrogate_ = unit - 0xD800;
      return;
    }
    const bool is_low_surrogate = unit >= 0xDC00 && unit < 0xE000;
    const unsigned point = is_low_surrogate ? 0x10000 + (high_surrogate_ << 10U) + unit - 0xDC00 : unit;
    const unsigned tail = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    text_ += static_cast<char>((tail == 0 ? 0 : 0xFF80U >> tail) | point >> (6 * tail));
    for (unsigned i = tail; i-- > 0;) text_ += static_cast<char>(0x80U | (point >> (6 * i) & 0x3FU));
  }

  bool big_endian_;
  std::optional<unsigned> first_byte_;
  unsigned high_surrogate_ = 0;
  std::string text_;
};

}  // namespace

LogReading read_log(const std::string& path, const std::function<void(std::string_view)>& on_bytes) {
  Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw UserError(cat("cannot read ", path, ": ", errno_text()));
  // zlib passes a file through unchanged unless it is gzip.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> input(gzdopen(file.release(), "rb"), gzclose);

  LogReading reading;
  std::optional<Utf16Decoder> decoder;
  std::string buffer(read_bytes, '\0');
  int error = Z_OK;
  for (bool first = true;; first = false) {
    const int count = gzread(input.get(), buffer.data(), read_bytes);
    // In zlib 1.3.2, the next read forgets that the data was cut short.
    if (error == Z_OK) gzerror(input.get(), &error);
    if (count <= 0) break;
    std::string_view bytes(buffer.data(), static_cast<std::size_t>(count));
    if (const Encoding encoding = first ? sniff_encoding(bytes.substr(0, sniffed_bytes)) : Encoding::utf8;
        encoding != Encoding::utf8) {
      decoder.emplace(encoding == Encoding::utf16_big);
    }
    if (decoder) bytes = decoder->decode(bytes);
    if (first && looks_binary(bytes.substr(0, sniffed_bytes))) return {LogContent::binary, {}};
    constexpr std::string_view nothing_to_read(" \t\r\n\0\xEF\xBB\xBF", 8);
    if (bytes.find_first_not_of(nothing_to_read) != std::string_view::npos)
      reading.content = LogContent::text;
    on_bytes(bytes);
  }
  if (error == Z_ERRNO) throw UserError(cat("cannot read ", path, ": ", errno_text()));
  if (error != Z_OK) reading.damage = "its compressed data is cut short or damaged";
  if (error != Z_OK && reading.content == LogContent::empty) {
    throw UserError(cat("cannot read ", path, ": ", reading.damage));
  }
  return reading;
}

}  // namespace gpurun
