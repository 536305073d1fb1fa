#include "detect/matcher.hpp"

#include "detect/torchrun_report.hpp"

namespace gpurun {

PatternSet Matcher::index(const std::vector<Rule>& rules) {
  PatternSet patterns;
  // Not copies, since another thread may be compiling the rules' own.
  for (const Rule& rule : rules) patterns.add(Pattern(rule.match.expression()));
  for (const auto& trigger : TracebackReader::triggers()) patterns.add_trigger(trigger);
  for (const char line_end : {'\n', '\r'}) patterns.add_trigger(cat(shells_word_for_sigkill, line_end));
  for (const auto& trigger : TorchrunReport::triggers()) patterns.add_trigger(trigger);
  return patterns;
}

}  // namespace gpurun
