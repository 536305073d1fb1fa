#pragma once

#include <optional>
#include <string>

#include "model/finding.hpp"

namespace gpurun {

/// The values are those of the plugin ABI.
enum class EventKind { line = 1, process = 2, tick = 3, cause = 4 };

/// What a plugin is told. plugins/include/gpurun/plugin.h says what each kind holds.
struct Event {
  EventKind kind = EventKind::tick;
  double time = 0;
  std::string text;
  int watch = -1;
  std::optional<int> rank;
  std::optional<int> pid;
  std::string host;
  Fields fields;

  [[nodiscard]] std::string field(const std::string& key) const { return value_at(fields, key); }
};

}  // namespace gpurun
