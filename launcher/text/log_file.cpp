#include "text/log_file.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <zlib.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "text/json_log.hpp"

namespace gpurun {
namespace {

constexpr unsigned read_bytes = 128 * 1024;
constexpr std::size_t sniffed_bytes = 4096;

constexpr std::string_view little_endian_mark = "\xFF\xFE";
constexpr std::string_view big_endian_mark = "\xFE\xFF";

/// Takes the whole units from the front of `bytes`.
/// Without a byte-order mark, UTF-16 is read as bytes. The scanner drops zeros, so its ASCII gets through.
std::string take_utf16(std::string& bytes, bool is_big_endian) {
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  bytes.erase(0, 2 * units.size());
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

/// zlib reads in front of libarchive, and passes all but gzip through. libarchive would drop the last block
/// of a cut gzip file, which is where the error is.
struct LogFile::Input {
  std::string path;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file{nullptr, gzclose};
  std::unique_ptr<archive, int (*)(archive*)> unpacker{archive_read_new(), archive_read_free};
  std::string buffer = std::string(read_bytes, '\0');
  std::string system_error;
  bool is_damaged = false;
  bool has_shown_damage = false;

  static la_ssize_t fill(archive* /*unpacker*/, void* self, const void** block) {
    Input& input = *static_cast<Input*>(self);
    const int count = gzread(input.file.get(), input.buffer.data(), read_bytes);
    // In zlib 1.3.2, the next read forgets that the data was cut short.
    int error = Z_OK;
    gzerror(input.file.get(), &error);
    if (error == Z_ERRNO) input.system_error = errno_text();
    input.is_damaged = input.is_damaged || error != Z_OK;
    *block = input.buffer.data();
    return std::max(count, 0);
  }

  /// Empty at the end of the log.
  std::string_view next_block() {
    const void* block = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    int status = ARCHIVE_OK;
    while (status == ARCHIVE_OK && size == 0)
      status = archive_read_data_block(unpacker.get(), &block, &size, &offset);
    is_damaged = is_damaged || status < ARCHIVE_OK;
    return status == ARCHIVE_OK ? std::string_view(static_cast<const char*>(block), size) : "";
  }

  [[nodiscard]] UserError failure() const {
    return UserError(fmt::format("cannot read {}: {}", path, system_error.empty() ? damage : system_error));
  }

  static constexpr const char* damage = "its compressed data is cut short, damaged or encrypted";
};

LogFile::LogFile(const std::string& path) : input_(new Input{path}) {
  Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw UserError(fmt::format("cannot read {}: {}", path, errno_text()));
  input_->file.reset(gzdopen(file.release(), "rb"));
  archive* const unpacker = input_->unpacker.get();
  for (const auto support : {archive_read_support_filter_xz, archive_read_support_filter_bzip2,
                             archive_read_support_filter_zstd, archive_read_support_format_zip_streamable,
                             archive_read_support_format_raw, archive_read_support_format_empty})
    support(unpacker);
  // Only by its name, since a log that begins with zeros would pass for an empty tar file.
  if (any_glob_matches({"*.tar", "*.tar.*", "*.tgz"}, std::string(base_name(path))))
    archive_read_support_format_tar(unpacker);
  if (archive_read_open(unpacker, input_.get(), nullptr, Input::fill, nullptr) != ARCHIVE_OK)
    throw input_->failure();
}

LogFile::~LogFile() = default;

bool LogFile::next() {
  archive* const unpacker = input_->unpacker.get();
  archive_entry* entry = nullptr;
  int status = ARCHIVE_OK;
  do {
    status = archive_read_next_header(unpacker, &entry);
  } while (status == ARCHIVE_OK && archive_entry_filetype(entry) != AE_IFREG);
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
    if ((status != ARCHIVE_EOF || input_->is_damaged) && !input_->has_shown_damage) throw input_->failure();
    return false;
  }
  const char* const name = archive_entry_pathname(entry);
  member_ = archive_format(unpacker) == ARCHIVE_FORMAT_RAW ? "" : name != nullptr ? name : "?";
  input_->is_damaged = input_->is_damaged && !input_->has_shown_damage;
  return true;
}

LogReading LogFile::read(const std::function<void(std::string_view)>& on_bytes) {
  LogReading reading;
  std::optional<std::string> mark;
  std::string undecoded;
  std::string decoded;
  const auto next_text = [&] {
    std::string_view bytes = input_->next_block();
    const bool is_first = !mark;
    if (is_first) mark = bytes.substr(0, 2);
    if (mark == little_endian_mark || mark == big_endian_mark)
      bytes = decoded = take_utf16(undecoded += bytes, mark == big_endian_mark);
    if (is_first && looks_binary(bytes.substr(0, sniffed_bytes))) reading.content = LogContent::binary;
    return reading.content == LogContent::binary ? "" : bytes;
  };
  const bool is_whole = read_printed_text(next_text, [&](std::string_view bytes) {
    constexpr std::string_view nothing_to_read(" \t\r\n\0\xEF\xBB\xBF", 8);
    if (bytes.find_first_not_of(nothing_to_read) != std::string_view::npos)
      reading.content = LogContent::text;
    on_bytes(bytes);
  });
  if (!is_whole) reading.damage = "the notebook is cut short or damaged";
  if (input_->is_damaged) reading.damage = Input::damage;
  input_->has_shown_damage = input_->is_damaged;
  const bool gave_nothing = input_->is_damaged && reading.content == LogContent::empty && member_.empty();
  if (gave_nothing || !input_->system_error.empty()) throw input_->failure();
  return reading;
}

}  // namespace gpurun
