#include "stream/line_scanner.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "stream/plain_text.hpp"

namespace gpurun {
namespace {

constexpr std::size_t history_bytes = 4096;

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

/// The offset of the first line end, or the size.
std::size_t line_end(std::string_view text) {
  // In blocks, so that a stream with only one kind of line end is not searched to its end for the other.
  constexpr std::size_t block_bytes = 512;
  for (std::size_t start = 0; start < text.size(); start += block_bytes) {
    const std::string_view block = text.substr(start, block_bytes);
    const std::size_t newline = block.find('\n');
    const std::size_t end = std::min(newline, block.substr(0, newline).find('\r'));
    if (end != std::string_view::npos) return start + end;
  }
  return text.size();
}

/// The offset just after the last line end, or 0.
std::size_t last_line_start(std::string_view text) {
  return static_cast<std::size_t>(text.rend() - std::find_if(text.rbegin(), text.rend(), is_line_end));
}

std::uint64_t count_newlines(std::string_view text) {
  // Byte-wide sums over fixed blocks, which compilers turn into vector code.
  constexpr std::size_t block_bytes = 128;
  std::uint64_t total = 0;
  for (; text.size() >= block_bytes; text.remove_prefix(block_bytes)) {
    std::uint8_t sum = 0;
    for (std::size_t i = 0; i < block_bytes; ++i) sum += text[i] == '\n' ? 1 : 0;
    total += sum;
  }
  return total + static_cast<std::uint64_t>(std::ranges::count(text, '\n'));
}

}  // namespace

void LineScanner::feed(std::string_view bytes) {
  if (!unfinished_.empty()) {
    const std::size_t end = line_end(bytes);
    extend_unfinished(bytes.substr(0, end));
    if (end == bytes.size()) return;
    finish();
    bytes.remove_prefix(end);
  }
  const std::size_t complete = line_end(bytes) == bytes.size() ? 0 : last_line_start(bytes);
  scan(bytes.substr(0, complete));
  extend_unfinished(bytes.substr(complete));
}

void LineScanner::finish() {
  offer_piece(unfinished_);
  remember(unfinished_);
  unfinished_.clear();
}

void LineScanner::extend_unfinished(std::string_view bytes) {
  while (unfinished_.size() + bytes.size() > max_line_bytes) {
    const std::size_t room = max_line_bytes - unfinished_.size();
    unfinished_ += bytes.substr(0, room);
    bytes.remove_prefix(room);
    offer_piece(unfinished_);
    remember(std::string_view(unfinished_).substr(0, max_line_bytes - overlap_bytes));
    unfinished_.erase(0, max_line_bytes - overlap_bytes);
  }
  unfinished_ += bytes;
}

void LineScanner::find_candidates(std::string_view lines) {
  candidates_.clear();
  patterns_.filter().find_all(lines, candidates_);
  // A colour code or a no-break space may stand inside a literal and hide it.
  for (const char disguise : {'\x1b', '\xC2'}) {
    for (auto at = lines.find(disguise); at != std::string_view::npos; at = lines.find(disguise, at)) {
      candidates_.push_back({at, 0});
      at += line_end(lines.substr(at));
    }
  }
  std::ranges::sort(candidates_, {}, &LiteralFilter::Hit::offset);
}

void LineScanner::scan(std::string_view lines) {
  find_candidates(lines);
  auto candidate = candidates_.begin();
  std::size_t counted = 0;
  for (std::size_t start = 0; start < lines.size();) {
    if (!sink_.wants_every_line() && !patterns_.needs_every_line()) {
      while (candidate != candidates_.end() && candidate->offset < start) ++candidate;
      if (candidate == candidates_.end()) break;
      start += last_line_start(lines.substr(start, candidate->offset - start));
    }
    line_number_ += count_newlines(lines.substr(counted, start - counted));
    counted = start;
    const std::string_view line = lines.substr(start, line_end(lines.substr(start)));
    scanned_ = lines.substr(0, start);
    offer_line(line);
    start += line.size() + 1;
  }
  line_number_ += count_newlines(lines.substr(counted));
  scanned_ = {};
  remember(lines);
}

void LineScanner::offer_line(std::string_view line) {
  for (; line.size() > max_line_bytes; line.remove_prefix(max_line_bytes - overlap_bytes)) {
    offer_piece(line.substr(0, max_line_bytes));
  }
  offer_piece(line);
}

void LineScanner::offer_piece(std::string_view piece) {
  const std::string_view line = plain_text(piece, scratch_);
  if (trim(line).empty()) return;
  if (!sink_.wants_every_line() && !patterns_.needs_every_line()) {
    line_hits_.clear();
    // A literal for a very short line includes the line's end.
    constexpr std::size_t very_short = 8;
    patterns_.filter().find_all(line.size() < very_short ? std::string_view(cat(line, '\n')) : line,
                                line_hits_);
    if (line_hits_.empty()) return;
  }
  sink_.on_line(line, line_number_);
}

void LineScanner::remember(std::string_view bytes) {
  if (history_.size() > 2 * history_bytes) history_.erase(0, history_.size() - history_bytes);
  if (bytes.size() >= history_bytes) history_.clear();
  history_ += bytes.substr(bytes.size() - std::min(bytes.size(), history_bytes));
}

std::vector<LineScanner::NumberedLine> LineScanner::preceding_lines() const {
  const std::string joined =
      cat(history_, scanned_.substr(scanned_.size() - std::min(scanned_.size(), history_bytes)));
  std::string_view rest =
      std::string_view(joined).substr(joined.size() - std::min(joined.size(), history_bytes));
  std::uint64_t number = line_number_ - count_newlines(rest);
  std::vector<NumberedLine> lines;
  std::string scratch;
  while (!rest.empty()) {
    const std::size_t end = line_end(rest);
    const std::string_view text = plain_text(rest.substr(0, end), scratch);
    if (!trim(text).empty()) lines.push_back({number, std::string(text)});
    if (rest.substr(end).starts_with('\n')) ++number;
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return lines;
}

}  // namespace gpurun
