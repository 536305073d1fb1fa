#pragma once

#include <cstdint>
#include <string_view>

namespace gpurun {

/// A part of a line, which is the same part of every line of that shape.
struct Span {
  std::uint32_t offset = 0;
  std::uint32_t length = 0;

  static Span of(std::string_view part, std::string_view line) {
    if (part.data() == nullptr) return {};
    return {static_cast<std::uint32_t>(part.data() - line.data()), static_cast<std::uint32_t>(part.size())};
  }
  bool operator==(const Span&) const = default;
  [[nodiscard]] std::string_view in(std::string_view line) const { return line.substr(offset, length); }
};

}  // namespace gpurun
