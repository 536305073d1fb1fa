#pragma once

#include <array>
#include <memory>

#include "detect/rule_pack.hpp"
#include "detect/traceback_reader.hpp"
#include "stream/pattern_set.hpp"
#include "stream/span.hpp"

namespace gpurun {

/// What a line says by itself, whatever came before it. What is optional is worked out on first need.
struct LineFacts {
  /// The finding that it last gave, and in which role.
  struct Reported {
    std::uint64_t order = 0;
    Role role = Role::error;
  };

  struct Match {
    int id = 0;
    Span text;
    Span subject;
    bool ruled_out = false;
    bool follows_warning_word = false;
    Reported reported;
    /// What the groups `rank` and `host` caught.
    std::optional<std::pair<Span, Span>> whereabouts;
  };

  std::vector<Match> matches;
  TracebackForm form;
  bool may_be_launchers = false;
  Reported plain_exception;
  std::optional<bool> goes_on;
  std::optional<std::optional<std::size_t>> progress_at;
  bool announces_completion = false;
};

/// A flood repeats a few lines with other numbers in them. This keeps the facts of recent lines by their
/// shape, the line with 0 for each digit, also of an address, so that the patterns run once for each. Those
/// that could tell the digits apart run again for other digits, so the result is that of reading every line.
class LineMemo {
 public:
  /// The first `rules.size()` patterns are the rules'.
  LineMemo(const PatternSet& patterns, const std::vector<Rule>& rules) : patterns_(patterns), rules_(rules) {}

  /// They last until the next call.
  LineFacts& facts_of(std::string_view line, const LinePrefix& prefix);
  /// The same, without the memo.
  LineFacts& read_afresh(std::string_view line, const LinePrefix& prefix) {
    return read(line, prefix, uncached_);
  }

 private:
  static constexpr std::size_t longest_line = 512;
  static constexpr std::size_t slot_count = 2048;
  static constexpr std::size_t confirmed_count = 65'536;

  struct Slot {
    std::string key;
    std::size_t prefix_length = 0;
    Digits digits = Digits::decimal;
    /// The patterns that must run again.
    std::optional<std::vector<int>> reading_digits;
    LineFacts facts;
    /// Changes whenever the facts do.
    std::size_t reading = 0;
  };

  LineFacts& read(std::string_view line, const LinePrefix& prefix, LineFacts& facts) const;
  [[nodiscard]] const Rule* rule_of(int id) const;
  [[nodiscard]] std::vector<int> patterns_reading_digits(const Slot& slot) const;
  bool still_holds(Slot& slot, std::string_view line, const LinePrefix& prefix);
  [[nodiscard]] bool matches_alike(const Slot& slot, std::string_view line, const LinePrefix& prefix) const;
  /// With whether it is that of this line's shape already. A shape gets one when it comes a second time,
  /// since lines that all differ would only push out the rest.
  std::pair<Slot*, bool> find_slot(std::string_view line, std::size_t prefix_length);

  const PatternSet& patterns_;
  const std::vector<Rule>& rules_;
  std::vector<std::unique_ptr<Slot>> slots_{slot_count};
  /// Of each slot's shape, and of shapes that have come once.
  std::vector<std::uint16_t> tags_ = std::vector<std::uint16_t>(slot_count);
  std::vector<std::uint16_t> seen_once_ = std::vector<std::uint16_t>(2 * slot_count);
  std::array<char, longest_line> buffer_{};
  /// For whole lines that were found to agree with their slot: the line's hash plus the slot's `reading`.
  std::vector<std::size_t> confirmed_;
  LineFacts uncached_;
  std::size_t readings_ = 0;
  std::size_t evictions_ = 0;
  std::size_t lines_since_repeat_ = 0;
};

}  // namespace gpurun
