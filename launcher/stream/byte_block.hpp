#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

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

/// The offset of the first wanted byte from `at` on, or the size.
template <char... Wanted>
std::size_t find_any(std::string_view text, std::size_t at = 0) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::size_t size = sizeof(ByteBlock);
  const auto marks = [&](std::size_t offset) {
    const ByteBlock block = load_block(text.data() + offset);
    return ((block == static_cast<signed char>(Wanted)) | ...);
  };
  for (; at + 4 * size <= text.size(); at += 4 * size) {
    const auto [low, high] =
        halves_of(marks(at) | marks(at + size) | marks(at + 2 * size) | marks(at + 3 * size));
    if ((low | high) != 0) break;
  }
  if (at + size > text.size()) {
    while (at < text.size() && ((text[at] != Wanted) && ...)) ++at;
    return at;
  }
  for (; at < text.size(); at += size) {
    at = std::min(at, text.size() - size);  // The last block overlaps the one before, which had none.
    const auto [low, high] = halves_of(marks(at));
    if (low != 0) return at + static_cast<std::size_t>(std::countr_zero(low)) / 8;
    if (high != 0) return at + 8 + static_cast<std::size_t>(std::countr_zero(high)) / 8;
  }
  return text.size();
}

}  // namespace gpurun
