#pragma once

#include "detect/line_memo.hpp"

namespace gpurun {

/// Says which rules, and which of the plugins' patterns, match a line. All that makes this quick is behind
/// it: the literal filter, which passes healthy output by, and the memo, which reads a flood's lines once.
class Matcher {
 public:
  /// A whole line, and too short for a rule to stay on the fast path.
  static constexpr std::string_view shells_word_for_sigkill = "Killed";

  /// The rules' patterns, with the rules' indices as ids, and the words that the readers themselves wait for.
  static PatternSet index(const std::vector<Rule>& rules);

  /// `rules` must outlive it, and `patterns` must be their `index`.
  Matcher(const std::vector<Rule>& rules, PatternSet patterns)
      : patterns_(std::move(patterns)), memo_(patterns_, rules) {}
  Matcher(const Matcher&) = delete;
  Matcher& operator=(const Matcher&) = delete;
  ~Matcher() = default;

  /// Adds a pattern that is no rule's, before any line is read. Returns the id that its matches have.
  int watch(const std::string& expression) { return patterns_.add(Pattern(expression)); }
  /// The result lasts until the next call.
  LineFacts& read(std::string_view line, const LinePrefix& prefix) {
    return remembers ? memo_.facts_of(line, prefix) : memo_.read_afresh(line, prefix);
  }
  [[nodiscard]] const PatternSet& patterns() const { return patterns_; }

  /// Tests turn the memo off, to show that it changes no result.
  bool remembers = true;

 private:
  PatternSet patterns_;
  LineMemo memo_;
};

}  // namespace gpurun
