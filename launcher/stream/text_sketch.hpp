#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace gpurun {

/// The four-byte pieces of one line, letter case aside. It rules a literal out without a search.
class TextSketch {
 public:
  static constexpr std::size_t shortest_literal = 4;
  /// The hash of four bytes.
  using Piece = std::uint16_t;
  static constexpr unsigned hash_bits = 12;
  static constexpr Piece in_every_text = 1U << hash_bits;
  /// Of a literal's first, middle and last piece.
  using Probe = std::array<Piece, 3>;

  /// With its probe worked out by the compiler.
  struct Literal {
    // NOLINTNEXTLINE(google-explicit-constructor)
    consteval Literal(const char* spelling) : text(spelling), probe(probe_for(text)) {}
    std::string_view text;
    Probe probe;
  };

  static constexpr Probe probe_for(std::string_view literal) {
    const std::size_t last = literal.size() - shortest_literal;
    return {hash_at(literal.data()), hash_at(&literal[last / 2]), hash_at(&literal[last])};
  }

  /// `text` must last while it is asked about. The work waits for the first question.
  void take(std::string_view text) {
    text_ = text;
    is_drawn_ = false;
  }
  [[nodiscard]] std::string_view text() const { return text_; }

  /// A test for whether the text may hold a piece.
  auto pieces() {
    if (!is_drawn_) draw();
    return [marks = marks_.data(), mark = mark_](Piece piece) { return marks[piece] == mark; };
  }
  bool may_hold(const Probe& probe) {
    const auto has = pieces();
    return has(probe[0]) && has(probe[1]) && has(probe[2]);
  }
  /// Exactly, in a `part` of the text.
  bool holds(std::string_view part, const Literal& literal) {
    return may_hold(literal.probe) && part.find(literal.text) != std::string_view::npos;
  }

 private:
  static constexpr Piece hash_at(const char* at) {
    const auto piece = std::bit_cast<std::uint32_t>(std::array{at[0], at[1], at[2], at[3]});
    return static_cast<Piece>((piece | 0x20202020U) * 0x9E3779B1U >> (32 - hash_bits));
  }

  /// Each line has a mark of its own, so that the table seldom needs clearing.
  void draw() {
    if (++mark_ == 0) {
      marks_ = {};
      mark_ = 1;
    }
    const std::uint8_t mark = mark_;
    const std::string_view text = text_;
#pragma GCC unroll 4
    for (std::size_t at = 0; at + shortest_literal <= text.size(); ++at) marks_[hash_at(&text[at])] = mark;
    marks_[in_every_text] = mark;
    is_drawn_ = true;
  }

  std::string_view text_;
  bool is_drawn_ = false;
  std::uint8_t mark_ = 0;
  std::array<std::uint8_t, in_every_text + 1> marks_{};
};

}  // namespace gpurun
