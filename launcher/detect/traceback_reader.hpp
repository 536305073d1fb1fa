#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/text.hpp"
#include "diagnosis/finding_log.hpp"

namespace gpurun {

/// What part of a Python traceback a line is.
struct TracebackLine {
  enum class Kind {
    other,
    scaffolding,   ///< A header, a frame, or the sentence between chained exceptions.
    source,        ///< Quoted code, or the values printed beside it.
    code,          ///< Code outside a traceback: a shell's trace, or a script that the job prints.
    exception,     ///< `SomeError: message`
    continuation,  ///< One of the next few lines, which may carry the message on.
  };
  Kind kind = Kind::other;
  std::uint64_t chain = 0;
  /// The innermost frame of the user's own code, for an exception or its continuation. It lasts until the
  /// next line is read.
  std::string_view frame;
  bool has_frames = false;
  /// Python itself said that it ignored this exception, or it was logged as a warning.
  bool ignored = false;
  /// The rank that `mp.spawn` or a launcher announced above the traceback.
  std::optional<int> rank;
};

/// What a line could be, by its own text.
struct TracebackForm {
  enum class Scaffold { none, blank, chain, ignored, process, header, library_frame, user_frame };

  /// `quote` is a box, an arrow or a number, which tracebacks put before code and jobs before their output.
  enum class Looks { prose, quote, code };

  Scaffold scaffold = Scaffold::none;
  std::size_t indent = 0;
  bool has_warning = false;
  Looks looks = Looks::prose;
  bool is_exception = false;
  bool is_exception_after_frames = false;
};

/// `body` is the line without its prefix. It takes all digits alike.
TracebackForm form_of(std::string_view body);

/// Follows the tracebacks of many writers whose lines are interleaved.
class TracebackReader {
 public:
  /// A line that holds none of these changes nothing, unless a traceback is being followed.
  static Strings triggers();

  explicit TracebackReader(FindingLog& log) : log_(log) {}
  /// `body` is the line without its prefix.
  TracebackLine read(std::uint64_t writer, std::string_view body, const TracebackForm& form, bool is_warning);

  /// Some traceback has frames and no exception yet.
  [[nodiscard]] bool is_unfinished() const;

 private:
  struct Writer {
    TracebackLine current;
    std::string frame;
    int open_tracebacks = 0;
    bool tangled = false;  ///< Two processes without prefixes wrote at once.
    bool in_frames = false;
    bool chained = false;
    bool announced = false;
    bool after_warning = false;
    std::size_t frame_indent = 0;
    int continuation_lines = 0;
  };

  bool read_scaffolding(Writer& writer, std::string_view body, const TracebackForm& form, bool is_warning);
  void begin_traceback(Writer& writer, bool is_warning);

  FindingLog& log_;
  std::unordered_map<std::uint64_t, Writer> writers_;
};

/// `file:line in function` for a frame of the user's own code; empty for a library's frame or another line.
std::string user_frame_in(std::string_view line);

}  // namespace gpurun
