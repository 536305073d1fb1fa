#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpurun {

/// Finds any of many literals, in either letter case, while reading only samples of the text.
///
/// A literal of `width + stride - 1` bytes covers a whole sample wherever it starts, so hashing one
/// sample every `stride` bytes misses none. Long literals allow wide steps; short ones get a pass
/// of their own.
class LiteralFilter {
 public:
  static constexpr std::size_t shortest_literal = 2;

  struct Hit {
    std::size_t offset;
    std::size_t end;
    int owner;
  };

  LiteralFilter();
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
    std::uint32_t offset;
    std::uint32_t next;  ///< Another sample with the same hash, counted from 1; 0 for none.
  };
  struct Pass {
    std::size_t width;
    std::size_t stride;
    std::vector<std::uint8_t> sieve;  ///< A mark for each hash that some sample has.
    std::vector<std::uint32_t> first_sample;
    std::vector<Sample> samples;
  };

  template <typename Word, std::size_t Stride>
  void scan(const Pass& pass, std::string_view text, std::vector<Hit>& hits) const;
  void verify(const Pass& pass, std::uint64_t bytes, std::string_view text, std::size_t at,
              std::vector<Hit>& hits) const;

  std::vector<Literal> literals_;
  std::vector<Pass> passes_;
};

}  // namespace gpurun
