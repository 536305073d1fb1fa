#include "stream/pattern_set.hpp"

#include <algorithm>

namespace gpurun {
namespace {

constexpr int no_pattern = -1;

void file_under(const Strings& literals, int id, LiteralFilter& filter, std::vector<int>& unfiltered) {
  const auto too_short = [](const std::string& text) {
    return text.size() < LiteralFilter::shortest_literal;
  };
  if (literals.empty() || std::ranges::any_of(literals, too_short)) return unfiltered.push_back(id);
  for (const auto& literal : literals) filter.add(literal, id);
}

}  // namespace

int PatternSet::add(const Pattern& pattern) {
  const int id = static_cast<int>(patterns_.size());
  patterns_.push_back(pattern);
  may_be_anchored_.push_back(
      contains(replace_all(replace_all(pattern.expression(), "\\[", ""), "[^", ""), "^"));
  file_under(required_literals(pattern.expression()), id, filter_, unfiltered_);
  return id;
}

const std::vector<int>& PatternSet::owners_of_hits(const LiteralFilter& filter, std::string_view text,
                                                   const std::vector<int>& ids) const {
  hits_.clear();
  filter.find_all(text, hits_);
  owners_ = ids;
  for (const auto& hit : hits_) {
    if (hit.owner != no_pattern) owners_.push_back(hit.owner);
  }
  std::ranges::sort(owners_);
  owners_.erase(std::unique(owners_.begin(), owners_.end()), owners_.end());
  return owners_;
}

std::vector<int> PatternSet::reading_digits_in(std::string_view shape, Digits digits) const {
  auto& [filter, unfiltered, id] = digit_readers_.at(static_cast<std::size_t>(digits));
  for (; id < std::ssize(patterns_); ++id) {
    if (const auto literals = literals_where_digits_matter(pattern(id).expression(), digits))
      file_under(*literals, id, filter, unfiltered);
  }
  return owners_of_hits(filter, shape, unfiltered);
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

const std::vector<PatternSet::Match>& PatternSet::match(std::string_view line,
                                                        const LinePrefix& prefix) const {
  matches_.clear();
  for (const int id : owners_of_hits(filter_, line, unfiltered_)) {
    if (const auto found = match_one(id, line, prefix)) matches_.push_back(*found);
  }
  return matches_;
}

}  // namespace gpurun
