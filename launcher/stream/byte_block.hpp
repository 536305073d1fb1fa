#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace gpurun {

/// Sixteen bytes at a time, in whatever vector instructions the processor has.
using ByteBlock = signed char __attribute__((vector_size(16)));

inline ByteBlock load_block(const char* at) {
  ByteBlock block;
  std::memcpy(&block, at, sizeof block);
  return block;
}

inline std::array<std::uint64_t, 2> halves_of(ByteBlock block) {
  return std::bit_cast<std::array<std::uint64_t, 2>>(block);
}

/// A bit for each byte of a comparison's result.
inline unsigned bits_of(ByteBlock marks) {
#ifdef __SSE2__
  return static_cast<unsigned>(_mm_movemask_epi8(std::bit_cast<__m128i>(marks)));
#else
  static_assert(std::endian::native == std::endian::little);
  const auto gather = [](std::uint64_t half) {
    return (half & 0x0101010101010101) * 0x0102040810204080 >> 56U;
  };
  const auto [low, high] = halves_of(marks);
  return static_cast<unsigned>(gather(low) | gather(high) << 8U);
#endif
}

/// The offset of the first wanted byte from `at` on, or the size.
template <char... Wanted>
std::size_t find_any(std::string_view text, std::size_t at = 0) {
  constexpr std::size_t size = sizeof(ByteBlock);
  const auto marks = [&](std::size_t offset) {
    const ByteBlock block = load_block(text.data() + offset);
    return ((block == static_cast<signed char>(Wanted)) | ...);
  };
  for (; at + 4 * size <= text.size(); at += 4 * size) {
    const std::array four{marks(at), marks(at + size), marks(at + 2 * size), marks(at + 3 * size)};
    if (bits_of(four[0] | four[1] | four[2] | four[3]) == 0) continue;
    const std::uint64_t later = bits_of(four[2]) | bits_of(four[3]) << size;
    return at + static_cast<std::size_t>(
                    std::countr_zero(bits_of(four[0]) | bits_of(four[1]) << size | later << 2 * size));
  }
  if (text.size() < size) {
    while (at < text.size() && ((text[at] != Wanted) && ...)) ++at;
    return at;
  }
  for (; at < text.size(); at += size) {
    const std::size_t start = std::min(at, text.size() - size);
    if (const unsigned bits = bits_of(marks(start)) >> (at - start))
      return at + static_cast<std::size_t>(std::countr_zero(bits));
  }
  return text.size();
}

/// As `text.find(part)`, which stops at each occurrence of the first byte. This one asks for the last too.
inline std::size_t find_text(std::string_view text, std::string_view part) {
  constexpr std::size_t size = sizeof(ByteBlock);
  if (part.empty() || text.size() < part.size() + size) return text.find(part);
  const std::size_t last_block = text.size() - part.size() + 1 - size;
  const ByteBlock first = ByteBlock{} + static_cast<signed char>(part.front());
  const ByteBlock last = ByteBlock{} + static_cast<signed char>(part.back());
  for (std::size_t at = 0;; at = std::min(at + size, last_block)) {
    unsigned bits =
        bits_of((load_block(&text[at]) == first) & (load_block(&text[at + part.size() - 1]) == last));
    for (; bits != 0; bits &= bits - 1) {
      const std::size_t start = at + static_cast<std::size_t>(std::countr_zero(bits));
      if (std::memcmp(&text[start], part.data(), part.size()) == 0) return start;
    }
    if (at == last_block) return std::string_view::npos;
  }
}

inline bool holds(std::string_view text, std::string_view part) {
  return find_text(text, part) != std::string_view::npos;
}

}  // namespace gpurun
