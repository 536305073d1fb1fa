#include "text/collector_prefix.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "text/plain_text.hpp"

namespace gpurun {
namespace {

constexpr std::size_t sample_bytes = 4096;
constexpr std::size_t fewest_lines = 4;
constexpr std::size_t most_words = 12;
constexpr std::size_t widest_gap = 6;

struct Word {
  std::string shape;
  std::size_t end;
};
using Words = std::vector<Word>;

/// Each run of digits becomes one 0.
std::string shape_of(std::string_view word) {
  std::string shape;
  for (const char c : word) {
    if (!is_digit(c) || !shape.ends_with('0')) shape += is_digit(c) ? '0' : c;
  }
  return shape;
}

bool names_a_counter(std::string_view word) {
  word.remove_prefix(std::min(word.find_first_not_of("[({'\""), word.size()));
  const std::string name = to_lower(word.substr(0, word.find_first_of(":='\"0123456789")));
  return name == "step" || name == "epoch" || name == "iter" || name == "iteration" || name == "batch" ||
         name == "loss";
}

/// The line's first words, up to any that is surely the job's own.
Words leading_words(std::string_view line) {
  Words words;
  for (std::size_t end = 0; words.size() < most_words;) {
    const std::size_t start = line.find_first_not_of(" \t", end);
    if (start == std::string_view::npos) break;
    end = std::min(line.find_first_of(" \t", start), line.size());
    const std::string_view word = line.substr(start, end - start);
    if (word == "File" || word == "Traceback" || contains(word, "rror") || contains(word, "Exception") ||
        word.starts_with("[rank") || word.starts_with('/') || word.starts_with("./"))
      break;
    // A job that prints little else would have its progress taken for a prefix.
    if (names_a_counter(word)) break;
    words.push_back({shape_of(word), end});
  }
  return words;
}

/// A plain word or number, such as a month or `stdout`, may change later in the log, or be the job's own.
bool is_distinctive(const std::string& shape) {
  const bool is_flag = shape.size() == 1 && is_upper(shape[0]);
  return is_flag || (shape != "0.0" && !std::ranges::all_of(shape, is_alnum));
}

}  // namespace

void CollectorPrefix::learn(std::string_view bytes) {
  if (sample_.size() >= sample_bytes) return;
  sample_ += bytes.substr(0, sample_bytes - sample_.size());
  std::vector<Words> lines;
  std::string scratch;
  for (const auto& line : split(sample_.substr(0, sample_.rfind('\n') + 1), '\n'))
    lines.push_back(leading_words(plain_text(trim(line), scratch)));
  anchors_.clear();
  if (lines.size() < fewest_lines) return;

  // For each line, the word after the last distinctive anchor, and after the last anchor of any kind.
  std::vector<std::ptrdiff_t> after_distinctive(lines.size());
  std::vector<std::ptrdiff_t> after_any(lines.size());
  // Not the first, which may be a heading of the collector's.
  for (const Word& word : lines[lines.size() / 2]) {
    const bool distinctive = is_distinctive(word.shape);
    Anchor anchor{word.shape};
    std::vector<std::ptrdiff_t> after = after_any;
    std::size_t sharing = 0;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const auto found =
          std::ranges::find(lines[i].begin() + after_any[i], lines[i].end(), word.shape, &Word::shape);
      const std::ptrdiff_t place = found - lines[i].begin();
      const auto gap = static_cast<std::size_t>(place - (distinctive ? after_distinctive : after_any)[i]);
      if (found == lines[i].end() || gap > (distinctive ? widest_gap : 0)) continue;
      anchor.gap = std::max(anchor.gap, gap);
      after[i] = place + 1;
      ++sharing;
    }
    if (sharing + std::max<std::size_t>(lines.size() / 10, lines.size() > fewest_lines + 2 ? 1 : 0) <
        lines.size())
      continue;
    anchors_.push_back(anchor);
    after_any = after;
    if (distinctive) after_distinctive = after;
  }
  // Collectors write a time, a number or a bar. Words alone are the job's.
  if (std::ranges::none_of(anchors_, [](const Anchor& anchor) {
        return is_distinctive(anchor.shape) && anchor.shape.find_first_of("0|[") != std::string::npos;
      }))
    anchors_.clear();
}

std::size_t CollectorPrefix::length_in(std::string_view line) const {
  if (anchors_.empty()) return 0;
  const Words words = leading_words(line);
  std::size_t after_distinctive = 0;
  std::size_t after_any = 0;
  for (const Anchor& anchor : anchors_) {
    const bool distinctive = is_distinctive(anchor.shape);
    const std::size_t last = distinctive ? after_distinctive + anchor.gap : after_any;
    std::size_t place = after_any;
    while (place <= last && place < words.size() && words[place].shape != anchor.shape) ++place;
    const bool is_there = place <= last && place < words.size();
    if (is_there) after_any = place + 1;
    if (distinctive && !is_there) break;
    if (distinctive) after_distinctive = after_any;
  }
  return after_distinctive == 0 ? 0 : words[after_any - 1].end;
}

}  // namespace gpurun
