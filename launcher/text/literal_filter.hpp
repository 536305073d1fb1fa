#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpurun {

/// Finds any of many literals, in either letter case, while reading only samples of the text.
///
/// A literal of `2 * width - 1` bytes covers a whole aligned word of `width` bytes wherever it starts, so
/// looking each word up misses none. Long literals allow wide words. For long texts, a table of the words'
/// four-byte halves rules nearly all of them out first, many at a time. docs/performance.md says why this
/// is not a library's job.
class LiteralFilter {
 public:
  static constexpr std::size_t shortest_literal = 2;

  struct Hit {
    std::size_t offset;
    std::size_t end;
    int owner;
  };

  void add(std::string_view literal, int owner);

  /// Appends the occurrences in `text`, in no particular order.
  void find_all(std::string_view text, std::vector<Hit>& hits) const;

 private:
  struct Literal {
    std::string folded;
    int owner;
  };

  struct Sample {
    std::uint64_t bytes;
    std::uint32_t literal;
    std::uint32_t next;  ///< Another sample with the same hash, counted from 1; 0 for none.
    std::uint16_t offset;
    /// Two bytes from the literal's other end, which rule most out without a look at the literal.
    std::uint16_t second_offset;
    std::uint16_t second;
  };

  /// The samples of one width.
  struct Samples {
    std::vector<std::uint64_t> sieve;  ///< A bit for each hash that some sample has.
    std::vector<std::uint32_t> first;
    std::vector<Sample> all;

    [[nodiscard]] bool may_have(std::uint64_t bytes) const;
    [[nodiscard]] std::size_t rarest_window(std::string_view folded, std::size_t width,
                                            std::size_t stride) const;
  };

  void mark_halves(std::uint64_t bytes, std::size_t width);
  /// Returns how many bytes of the text it has dealt with.
  std::size_t scan_blocks(std::string_view text, std::vector<Hit>& hits) const;
  template <typename Word>
  void scan_words(const Samples& samples, std::string_view text, std::size_t from,
                  std::vector<Hit>& hits) const;
  template <typename Word>
  void look_up(const Samples& samples, std::string_view text, std::size_t at, std::vector<Hit>& hits) const;
  void verify(const Samples& samples, std::uint64_t bytes, std::string_view text, std::size_t at,
              std::vector<Hit>& hits) const;

  std::vector<Literal> literals_;
  Samples wide_;
  Samples narrow_;
  /// Of two bytes, at every offset, for the literals that are too short for the others.
  Samples pairs_;
  /// By the hash of the first, and of the second, half of an eight-byte word: one bit if the half is a narrow
  /// sample, and one of seven that both halves of a wide sample share.
  std::array<std::vector<std::uint8_t>, 2> halves_;
};

}  // namespace gpurun
