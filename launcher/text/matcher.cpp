#include "text/matcher.hpp"

#include <algorithm>

#include "text/required_literals.hpp"

namespace gpurun {
namespace {

constexpr int no_pattern = -1;

}  // namespace

int Matcher::add(const Pattern& pattern) {
  const int id = static_cast<int>(patterns_.size());
  patterns_.push_back(pattern);
  may_be_anchored_.push_back(
      contains(replace_all(replace_all(pattern.expression(), "\\[", ""), "[^", ""), "^"));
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

void Matcher::add_trigger(std::string_view literal) { filter_.add(literal, no_pattern); }

std::vector<Matcher::Match> Matcher::match(std::string_view line, const LinePrefix& prefix) const {
  std::vector<LiteralFilter::Hit> hits;
  filter_.find_all(line, hits);
  std::vector<int> ids = unfiltered_;
  for (const auto& hit : hits) {
    if (hit.owner != no_pattern && std::ranges::count(ids, hit.owner) == 0) ids.push_back(hit.owner);
  }
  std::ranges::sort(ids);

  std::vector<Match> matches;
  const std::string_view body = line.substr(prefix.length);
  for (const int id : ids) {
    if (const auto text = pattern(id).find(line)) {
      matches.push_back({id, *text, line});
    } else if (prefix.length > 0 && may_be_anchored_[static_cast<std::size_t>(id)]) {
      if (const auto start = pattern(id).find(body)) matches.push_back({id, *start, body});
    }
  }
  return matches;
}

}  // namespace gpurun
