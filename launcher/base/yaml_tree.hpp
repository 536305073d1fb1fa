#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace gpurun {

/// A parsed YAML value. yaml-cpp's own nodes take about 500 bytes each, too much for a large rule pack.
struct YamlNode {
  enum class Kind : std::uint8_t { null, scalar, list, mapping };

  Kind kind = Kind::null;
  bool is_unquoted = false;
  /// These two count what aliases stand for.
  std::uint8_t levels_below = 0;
  std::uint32_t value_count = 1;
  int line = 0;
  int column = 0;
  std::string text;
  /// In a mapping, keys and values take turns.
  std::vector<std::shared_ptr<const YamlNode>> items;
};

/// The text's one document. Throws a UserError if it is malformed or past the limits.
std::shared_ptr<const YamlNode> parse_yaml(const std::string& text, const std::string& file_name);

}  // namespace gpurun
