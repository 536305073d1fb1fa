#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace gpurun {

/// Finds any of many literals, in either letter case, without trying each offset of the text.
///
/// A literal of 15 bytes covers a whole aligned word of 8 wherever it starts, and one of 7 a word of 4. So it
/// is enough to look up the text's words in a table of such samples. docs/performance.md says why no library
/// does this.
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

  /// Where a sample was taken.
  struct Place {
    std::size_t literal;
    std::size_t offset;
  };

  /// The samples of one width.
  struct Samples {
    /// A bit for each hash that some sample has. It is small enough to stay in the processor's cache.
    std::vector<std::uint64_t> sieve;
    std::unordered_multimap<std::uint64_t, Place> places;

    [[nodiscard]] bool may_have(std::uint64_t sample) const;
    [[nodiscard]] std::size_t rarest_window(std::string_view folded, std::size_t width,
                                            std::size_t stride) const;
  };

  template <typename Word, std::size_t Stride>
  void scan(const Samples& samples, std::string_view text, std::vector<Hit>& hits) const;
  void verify(const Samples& samples, std::uint64_t sample, std::string_view text, std::size_t at,
              std::vector<Hit>& hits) const;

  std::vector<Literal> literals_;
  Samples wide_;
  Samples narrow_;
  /// Of two bytes, looked up at every offset, for the literals that are too short for the others.
  Samples pairs_;
};

}  // namespace gpurun
