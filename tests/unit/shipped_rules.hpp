#pragma once

#include <algorithm>

#include "base/files.hpp"
#include "detect/log_reader.hpp"
#include "diagnosis/root_cause.hpp"

namespace gpurun {

inline const std::vector<Rule>& shipped_rules() {
  static const std::vector<Rule> all = [] {
    std::vector<Rule> rules;
    for (const auto& path : list_folder(RULES_FOLDER, ".yaml")) {
      for (auto& rule : parse_rule_pack(YamlValue::load(path))) rules.push_back(std::move(rule));
    }
    return rules;
  }();
  return all;
}

inline TextAnalysis shipped_analysis() { return {shipped_rules(), 0, {}}; }

/// The text's diagnosis by the shipped rules, fed in chunks whose sizes `next_size` gives.
inline Diagnosis diagnose_text(
    std::string_view text, const std::function<std::size_t()>& next_size = [] { return SIZE_MAX; }) {
  TextAnalysis analysis = shipped_analysis();
  LogReader reader(analysis, {.name = "log"});
  while (!text.empty()) {
    const std::string_view chunk = text.substr(0, next_size());
    reader.feed(chunk);
    text.remove_prefix(chunk.size());
  }
  reader.finish();
  return find_root_cause(analysis.attributed_findings());
}

/// The same for a file from earlier, with advice, and how it ends.
inline std::pair<Finding, LogEnd> diagnose_saved(std::string_view text,
                                                 const std::vector<Rule>& rules = shipped_rules()) {
  TextAnalysis analysis(rules, 0, {});
  LogReader reader(analysis, {.name = "log", .is_saved = true});
  reader.feed(text);
  reader.finish();
  Finding cause = find_root_cause(analysis.attributed_findings()).cause.value_or(Finding());
  complete(cause);
  return {cause, analysis.end.value_or(LogEnd())};
}

}  // namespace gpurun
