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

inline TextAnalysis shipped_analysis() {
  // Made once, whole, since that takes far longer than reading a short text. Copies share what is compiled.
  static const PatternSet index = [] {
    PatternSet patterns = Matcher::index(shipped_rules());
    for (int id = 0; id < std::ssize(shipped_rules()); ++id) static_cast<void>(patterns.pattern(id).error());
    for (const Digits digits : {Digits::decimal, Digits::with_addresses})
      static_cast<void>(patterns.reading_digits_in("", digits));
    return patterns;
  }();
  return {shipped_rules(), index, 0, {}};
}

/// The text's diagnosis by the shipped rules, fed in chunks whose sizes `next_size` gives.
inline Diagnosis diagnose_text(
    std::string_view text, const std::function<std::size_t()>& next_size = [] { return SIZE_MAX; },
    bool remembers = true) {
  TextAnalysis analysis = shipped_analysis();
  analysis.matcher.remembers = remembers;
  LogReader reader(analysis, {.name = "log"});
  while (!text.empty()) {
    const std::string_view chunk = text.substr(0, next_size());
    reader.feed(chunk);
    text.remove_prefix(chunk.size());
  }
  reader.finish();
  return find_root_cause(analysis.attributed_findings());
}

}  // namespace gpurun
