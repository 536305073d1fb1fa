#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

// Every byte of the job's output passes through these. The standard library's go byte by byte; blocks of a
// fixed size let the compiler use vector instructions.

namespace gpurun {

inline constexpr std::size_t block_bytes = 64;

/// How many of the `block_bytes` bytes at `block` are wanted.
template <char... Wanted>
std::uint8_t count_in_block(const char* block) {
  std::uint8_t count = 0;
  for (std::size_t i = 0; i < block_bytes; ++i) count += ((block[i] == Wanted) + ...);
  return count;
}

/// The offset of the first wanted byte from `at` on, or the size.
template <char... Wanted>
std::size_t find_any(std::string_view text, std::size_t at = 0) {
  while (at + block_bytes <= text.size() && count_in_block<Wanted...>(&text[at]) == 0) at += block_bytes;
  while (at < text.size() && ((text[at] != Wanted) && ...)) ++at;
  return at;
}

inline std::uint64_t count_newlines(std::string_view text) {
  std::uint64_t count = 0;
  for (; text.size() >= block_bytes; text.remove_prefix(block_bytes))
    count += count_in_block<'\n'>(text.data());
  return count + static_cast<std::uint64_t>(std::ranges::count(text, '\n'));
}

}  // namespace gpurun
