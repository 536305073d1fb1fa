#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "text/matcher.hpp"

namespace gpurun {

/// Takes the lines that a LineScanner lets through.
class LineSink {
 public:
  virtual ~LineSink() = default;
  /// `line` is plain text, not blank, and lent for the call. `number` counts newlines, from 1.
  virtual void on_line(std::string_view line, std::uint64_t number) = 0;
  /// Asked before each line: true while the sink follows a traceback or the like.
  [[nodiscard]] virtual bool wants_every_line() const = 0;
};

/// Finds the lines of one stream that may match a pattern, without splitting the rest into lines.
/// It does no I/O, and how the stream is cut into chunks makes no difference to the sink.
///
/// '\r' also ends a line, because progress bars redraw with it. A line over `max_line_bytes` is
/// passed on in overlapping pieces, so memory is bounded and nothing goes unread. A piece is masked first,
/// since a cut may part a secret from what gives it away.
class LineScanner {
 public:
  static constexpr std::size_t max_line_bytes = 8192;
  /// Beside a cut, so many bytes serve only to find the secrets in the rest.
  static constexpr std::size_t margin_bytes = 256;
  static constexpr std::size_t overlap_bytes = 512 + 2 * margin_bytes;

  struct NumberedLine {
    std::uint64_t number;
    std::string text;
  };

  /// Both must outlive the scanner.
  LineScanner(const Matcher& matcher, LineSink& sink) : matcher_(matcher), sink_(sink) {}

  void feed(std::string_view bytes);
  /// Passes on a last line that has no line end.
  void finish();
  /// The last lines before the one being passed on or, outside such a call, before the end.
  [[nodiscard]] std::vector<NumberedLine> preceding_lines(
      std::size_t most, const std::function<bool(std::string_view)>& is_wanted) const;

 private:
  void scan(std::string_view lines);
  void find_candidates(std::string_view lines);
  [[nodiscard]] bool offers_every_line() const {
    return sink_.wants_every_line() || matcher_.needs_every_line();
  }
  void offer_line(std::string_view line, bool holds_literal);
  void offer_piece(std::string_view piece, bool is_last, bool holds_literal = false);
  void extend_unfinished(std::string_view bytes);
  void remember(std::string_view bytes);

  const Matcher& matcher_;
  LineSink& sink_;
  std::string unfinished_;
  bool is_after_cut_ = false;
  std::string history_;
  std::string_view scanned_;  ///< The part of the current chunk before the line being offered.
  std::uint64_t line_number_ = 1;
  std::vector<LiteralFilter::Hit> candidates_;
  std::vector<LiteralFilter::Hit> line_hits_;
  std::string scratch_;
};

}  // namespace gpurun
