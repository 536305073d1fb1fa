#include "text/log_file.hpp"

#include <fcntl.h>
#include <zlib.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>
#include <memory>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace gpurun {
namespace {

constexpr unsigned read_bytes = 128 * 1024;
constexpr std::size_t sniffed_bytes = 4096;

constexpr std::string_view little_endian_mark = "\xFF\xFE";
constexpr std::string_view big_endian_mark = "\xFE\xFF";

/// Without a byte-order mark, UTF-16 is read as bytes. The scanner drops zeros, so its ASCII gets through.
std::string from_utf16(std::string_view bytes, bool is_big_endian) {
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  if (is_big_endian) std::ranges::for_each(units, boost::endian::big_to_native_inplace<char16_t>);
  return boost::locale::conv::utf_to_utf<char>(units);
}

/// Runs of zeros prove nothing: network file systems and truncated logs leave them in text.
bool looks_binary(std::string_view start) {
  const auto is_odd = [](char c) { return c > 0 && c < ' ' && !contains("\t\n\r\f\b\a\x1b", {&c, 1}); };
  const auto zeros = static_cast<std::size_t>(std::ranges::count(start, '\0'));
  const auto odd = static_cast<std::size_t>(std::ranges::count_if(start, is_odd));
  return odd * 20 > start.size() - zeros;
}

}  // namespace

LogReading read_log(const std::string& path, const std::function<void(std::string_view)>& on_bytes) {
  Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw UserError(fmt::format("cannot read {}: {}", path, errno_text()));
  // zlib passes a file through unchanged unless it is gzip.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> input(gzdopen(file.release(), "rb"), gzclose);

  LogReading reading;
  std::string mark;
  std::string decoded;
  std::string buffer(read_bytes, '\0');
  int error = Z_OK;
  for (bool first = true;; first = false) {
    const int count = gzread(input.get(), buffer.data(), read_bytes);
    // In zlib 1.3.2, the next read forgets that the data was cut short.
    if (error == Z_OK) gzerror(input.get(), &error);
    if (count <= 0) break;
    std::string_view bytes(buffer.data(), static_cast<std::size_t>(count));
    if (first) mark = bytes.substr(0, 2);
    if (mark == little_endian_mark || mark == big_endian_mark)
      bytes = decoded = from_utf16(bytes, mark == big_endian_mark);
    if (first && looks_binary(bytes.substr(0, sniffed_bytes))) return {LogContent::binary, {}};
    constexpr std::string_view nothing_to_read(" \t\r\n\0\xEF\xBB\xBF", 8);
    if (bytes.find_first_not_of(nothing_to_read) != std::string_view::npos)
      reading.content = LogContent::text;
    on_bytes(bytes);
  }
  if (error == Z_ERRNO) throw UserError(fmt::format("cannot read {}: {}", path, errno_text()));
  if (error != Z_OK) reading.damage = "its compressed data is cut short or damaged";
  if (error != Z_OK && reading.content == LogContent::empty) {
    throw UserError(fmt::format("cannot read {}: {}", path, reading.damage));
  }
  return reading;
}

}  // namespace gpurun
