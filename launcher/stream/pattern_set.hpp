#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "stream/line_prefix.hpp"
#include "stream/literal_filter.hpp"
#include "stream/pattern.hpp"
#include "stream/required_literals.hpp"

namespace gpurun {

/// Many patterns behind one literal filter.
class PatternSet {
 public:
  struct Match {
    int id;
    std::string_view text;     ///< The part that matched.
    std::string_view subject;  ///< The line, or its body for a pattern that `^` anchors there.
  };

  /// Returns the pattern's id. Ids count from 0.
  int add(const Pattern& pattern);
  /// Lines that hold `literal` pass the filter, without a pattern to match.
  void add_trigger(std::string_view literal);

  /// The patterns that match, by rising id. `^` stands for the start of the line or of its body.
  /// They last until the next call.
  [[nodiscard]] const std::vector<Match>& match(std::string_view line, const LinePrefix& prefix) const;
  [[nodiscard]] std::optional<Match> match_one(int id, std::string_view line, const LinePrefix& prefix) const;

  /// `shape` is a line with 0 for each digit. Every pattern but these does the same on all lines of that
  /// shape.
  [[nodiscard]] std::vector<int> reading_digits_in(std::string_view shape, Digits digits) const;

  [[nodiscard]] const Pattern& pattern(int id) const { return patterns_[static_cast<std::size_t>(id)]; }
  [[nodiscard]] const LiteralFilter& filter() const { return filter_; }
  /// Some pattern has no literal, so the filter can rule no line out.
  [[nodiscard]] bool needs_every_line() const { return !unfiltered_.empty(); }

 private:
  /// Made on first need, which a healthy job never has.
  struct DigitReaders {
    LiteralFilter filter;
    std::vector<int> unfiltered;
    int next_id = 0;
  };

  /// With `ids`, each once and in order. They last until the next call.
  const std::vector<int>& owners_of_hits(const LiteralFilter& filter, std::string_view text,
                                         const std::vector<int>& ids) const;

  std::vector<Pattern> patterns_;
  std::vector<int> unfiltered_;
  LiteralFilter filter_;
  mutable std::array<DigitReaders, 2> digit_readers_;
  std::vector<bool> may_be_anchored_;
  /// Kept from line to line for their memory.
  mutable std::vector<LiteralFilter::Hit> hits_;
  mutable std::vector<int> owners_;
  mutable std::vector<Match> matches_;
};

}  // namespace gpurun
