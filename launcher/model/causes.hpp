#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpurun {

/// Whether starting the job again, unchanged, can help.
enum class Persistence { lasting, may_pass };

/// The one source of `gpurun explain`, docs/causes.md and the advice of findings that bring none.
struct CauseInfo {
  std::string_view id;
  Persistence persistence;
  std::string_view meaning;
  std::string_view symptom;
  std::string_view reason;
  std::string_view fix;
  std::string_view false_alarms;
};

std::span<const CauseInfo> known_causes();
std::vector<std::string> known_cause_ids();
/// Null for a cause that a site's own rule or plugin made up.
const CauseInfo* find_cause(std::string_view id);

/// Causes that can only arise before training, so that the text alone shows a start-up failure.
bool is_launch_cause(std::string_view id);

}  // namespace gpurun
