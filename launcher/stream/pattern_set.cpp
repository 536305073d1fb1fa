#include "stream/pattern_set.hpp"

#include <algorithm>

#include "stream/required_literals.hpp"

namespace gpurun {
namespace {

constexpr int no_pattern = -1;

/// Added to `ids`, each once and in order.
std::vector<int> owners_of_hits(const LiteralFilter& filter, std::string_view text, std::vector<int> ids) {
  std::vector<LiteralFilter::Hit> hits;
  filter.find_all(text, hits);
  for (const auto& hit : hits) {
    if (hit.owner != no_pattern) ids.push_back(hit.owner);
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

}  // namespace

int PatternSet::add(const Pattern& pattern) {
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
  if (const auto telling = literals_where_digits_matter(pattern.expression())) {
    const bool is_unfiltered = telling->empty() || std::ranges::any_of(*telling, too_short);
    if (is_unfiltered) unfiltered_for_digits_.push_back(id);
    for (std::string literal : is_unfiltered ? Strings() : *telling) {
      std::ranges::replace_if(literal, is_digit, '0');
      digit_filter_.add(literal, id);
    }
  }
  return id;
}

std::vector<int> PatternSet::reading_digits_in(std::string_view shape) const {
  return owners_of_hits(digit_filter_, shape, unfiltered_for_digits_);
}

void PatternSet::add_trigger(std::string_view literal) { filter_.add(literal, no_pattern); }

std::optional<PatternSet::Match> PatternSet::match_one(int id, std::string_view line,
                                                       const LinePrefix& prefix) const {
  if (const auto text = pattern(id).find(line)) return Match{id, *text, line};
  if (prefix.length == 0 || !may_be_anchored_[static_cast<std::size_t>(id)]) return std::nullopt;
  const std::string_view body = line.substr(prefix.length);
  const auto text = pattern(id).find(body);
  return text ? std::optional(Match{id, *text, body}) : std::nullopt;
}

std::vector<PatternSet::Match> PatternSet::match(std::string_view line, const LinePrefix& prefix) const {
  std::vector<Match> matches;
  for (const int id : owners_of_hits(filter_, line, unfiltered_)) {
    if (const auto found = match_one(id, line, prefix)) matches.push_back(*found);
  }
  return matches;
}

}  // namespace gpurun
