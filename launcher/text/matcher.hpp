#pragma once

#include <vector>

#include "text/line_prefix.hpp"
#include "text/literal_filter.hpp"
#include "text/pattern.hpp"

namespace gpurun {

/// Says which of many patterns match a line. A pattern runs only on lines that hold one of the literals
/// that it can't match without.
class Matcher {
 public:
  struct Match {
    int id;
    /// The part of the line that matched.
    std::string_view text;
    /// What the pattern ran on: the line or, for a pattern that `^` anchors after the prefix, its body.
    std::string_view subject;
  };

  /// Returns the pattern's id. Ids count from 0.
  int add(const Pattern& pattern);
  /// Makes lines that hold `literal` candidates, without a pattern to match.
  void add_trigger(std::string_view literal);
  [[nodiscard]] const Pattern& pattern(int id) const { return patterns_[static_cast<std::size_t>(id)]; }

  /// The patterns that match, by rising id.
  [[nodiscard]] std::vector<Match> match(std::string_view line, const LinePrefix& prefix) const;

  /// Appends the places in a text of any length where a line may match. No other line does, unless the
  /// matcher `needs_every_line`.
  void find_candidates(std::string_view text, std::vector<LiteralFilter::Hit>& hits) const {
    filter_.find_all(text, hits);
  }
  /// Some pattern has no literal.
  [[nodiscard]] bool needs_every_line() const { return !unfiltered_.empty(); }

 private:
  std::vector<Pattern> patterns_;
  std::vector<bool> may_be_anchored_;
  std::vector<int> unfiltered_;
  LiteralFilter filter_;
};

}  // namespace gpurun
