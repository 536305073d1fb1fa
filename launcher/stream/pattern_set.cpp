#include "stream/pattern_set.hpp"

#include <algorithm>

#include "stream/required_literals.hpp"

namespace gpurun {
namespace {
constexpr int no_pattern = -1;
}

int PatternSet::add(const Pattern& pattern) {
  const int id = static_cast<int>(patterns_.size());
  patterns_.push_back(pattern);
  const Strings literals = required_literals(pattern.expression());
  const auto too_short = [](const std::string& text) {
    return text.size() < LiteralFilter::shortest_literal;
  };
  if (literals.empty() || std::ranges::any_of(literals, too_short)) {
    unfiltered_.push_back(id);
  } else {
    for (const auto& literal : literals) filter_.add(literal, id);
  }
  return id;
}

void PatternSet::add_trigger(std::string_view literal) { filter_.add(literal, no_pattern); }

std::vector<PatternSet::Match> PatternSet::match(std::string_view line, const LinePrefix& prefix) const {
  std::vector<LiteralFilter::Hit> hits;
  filter_.find_all(line, hits);
  std::vector<int> candidates = unfiltered_;
  for (const auto& hit : hits) {
    if (hit.owner != no_pattern) candidates.push_back(hit.owner);
  }
  std::ranges::sort(candidates);
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());

  std::vector<Match> matches;
  const std::string_view body = line.substr(prefix.length);
  for (const int id : candidates) {
    if (const auto text = pattern(id).find(line)) {
      matches.push_back({id, *text, line});
    } else if (prefix.length > 0 && contains(pattern(id).expression(), "^")) {
      if (const auto in_body = pattern(id).find(body)) matches.push_back({id, *in_body, body});
    }
  }
  return matches;
}

}  // namespace gpurun
