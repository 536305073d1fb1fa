#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpurun {

/// What a correction may cost. Only `neutral` is applied unasked.
enum class CorrectionClass { neutral, slower, changes_results };

constexpr std::string_view name_of(CorrectionClass risk) {
  switch (risk) {
    case CorrectionClass::neutral:
      return "neutral";
    case CorrectionClass::slower:
      return "slower";
    case CorrectionClass::changes_results:
      break;
  }
  return "changes-results";
}

/// A name that is not known gets the class that needs the most consent.
constexpr CorrectionClass correction_class_named(std::string_view name) {
  if (name == name_of(CorrectionClass::neutral)) return CorrectionClass::neutral;
  return name == name_of(CorrectionClass::slower) ? CorrectionClass::slower
                                                  : CorrectionClass::changes_results;
}

/// Variables to set; one without a value is unset.
using EnvironmentEdits = std::map<std::string, std::optional<std::string>>;

/// A change to a job's settings for its next attempt.
struct Correction {
  /// What `--allow` calls it. The launchers and the agent act on some ids themselves: see docs/policies.md.
  std::string id;
  CorrectionClass risk = CorrectionClass::neutral;
  std::string from;
  std::string to;
  EnvironmentEdits env;
  /// Completes "retrying with …". If empty, the edits are listed.
  std::string description;
  /// The host of the job that makes this change, if that is another; here it is only recorded.
  std::string host;

  bool operator==(const Correction&) const = default;
};

/// The correction that renames `from` to `to` before the retry, and changes no setting.
inline constexpr std::string_view set_aside_id = "set-aside";

/// Each completes "retrying with …".
std::string describe(const Correction& correction);
std::string describe(const std::vector<Correction>& corrections);

}  // namespace gpurun
