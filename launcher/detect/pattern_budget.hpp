#pragma once

#include "detect/rule_pack.hpp"
#include "stream/pattern_set.hpp"

namespace gpurun {

/// RE2 limits each pattern's memory, but not that of hundreds together, which a log that quotes every kind of
/// error would reach. It does not tell what it has taken either, so this watches the heap.
class PatternBudget {
 public:
  PatternBudget(const PatternSet& patterns, const std::vector<Rule>& rules)
      : patterns_(patterns), rules_(rules) {}

  /// Before each line. Past the budget, all patterns are compiled anew when next needed.
  void on_line(std::string_view line) {
    unchecked_bytes_ += line.size();
    if (unchecked_bytes_ > bytes_between_checks) check();
  }
  void forget_compiled() const;

 private:
  static constexpr std::size_t bytes_between_checks = 512U << 10U;

  void check();

  const PatternSet& patterns_;
  const std::vector<Rule>& rules_;
  std::size_t unchecked_bytes_ = bytes_between_checks;
  std::optional<std::size_t> heap_without_patterns_;
};

}  // namespace gpurun
