#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/yaml_value.hpp"
#include "model/finding.hpp"
#include "text/pattern.hpp"

namespace gpurun {

/// Which lines a rule applies to in full. Elsewhere a match is only a hint or, in source code, nothing.
enum class RuleScope { errors, warnings, anywhere };

struct RuleCorrection {
  Correction correction;
  /// Entries to add to comma-separated variables, keeping what the user has in them.
  Fields append;
};

/// One log signature; docs/rules.md describes the keys.
struct Rule {
  std::string cause;
  Pattern match{""};
  std::optional<Pattern> unless;
  /// It applies only to an exception whose innermost frames match.
  std::optional<Pattern> raised_in;
  Role role = Role::error;
  RuleScope scope = RuleScope::errors;
  /// The rank that prints this is waiting for the one at fault.
  bool from_bystander = false;
  std::string summary;
  std::string note;
  Strings advice;
  Strings explains;
  std::vector<RuleCorrection> corrections;
  /// Where upstream prints the lines in `matches`.
  Strings sources;
  Strings matches;
  Strings ignores;
  Origin origin;

  /// What it says of a line that it matched, with `{name}` filled in. `env` is the job's.
  [[nodiscard]] Finding to_finding(std::string_view line, const Fields& env) const;
  [[nodiscard]] bool rules_out(std::string_view line) const { return unless && unless->find(line); }
};

/// Throws a UserError for a malformed pack. Patterns are not compiled.
std::vector<Rule> parse_rule_pack(const YamlValue& pack);
/// Compiles the rule's patterns and replays its own lines. Throws a UserError if they disagree.
void check_rule(const Rule& rule);

}  // namespace gpurun
