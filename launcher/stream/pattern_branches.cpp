#include "stream/pattern_branches.hpp"

#include <algorithm>
#include <utility>

#include "stream/byte_block.hpp"
#include "stream/pattern_spellings.hpp"

namespace gpurun {

PatternBranches::PatternBranches(std::string_view expression) {
  for (Alternative& alternative : alternatives_of(expression)) {
    const std::string own = alternative.expression;
    const Strings spellings = spellings_of(own);
    for (const std::string& spelling : spellings) add({.required = {{spelling}}}, spelling, "");
    if (!spellings.empty()) continue;
    std::string_view rest = own;
    std::string start = take_plain_start(rest);
    add(std::move(alternative), std::move(start), rest);
  }
  // Several passes over every line would cost more than one.
  const auto always_runs = [](const Branch& branch) {
    return branch.required.empty() && branch.start.empty();
  };
  if (!branches_.empty() && std::ranges::count_if(branches_, always_runs) <= 1) return;
  branches_.clear();
  pieces_of_branches_.clear();
  add({.expression = cat(expression)}, "", expression);
}

void PatternBranches::add(Alternative alternative, std::string start, std::string_view rest) {
  Branch& branch = branches_.emplace_back(Branch{.start = std::move(start)});
  if (!rest.empty())
    branch.patterns =
        std::make_unique<std::pair<Pattern, Pattern>>(cat(rest), std::move(alternative.expression));
  std::erase_if(alternative.required, [](const Strings& literals) {
    return std::ranges::min(literals, {}, &std::string::size).size() < TextSketch::shortest_literal;
  });
  std::ranges::stable_sort(alternative.required, {}, [](const Strings& literals) {
    return std::pair(literals.size(), -std::ssize(literals[0]));
  });
  for (const Strings& literals : alternative.required)
    std::ranges::transform(literals, std::back_inserter(branch.required.emplace_back()),
                           TextSketch::probe_for);
  const std::size_t index = branches_.size() - 1;
  if (branch.required.empty()) {
    pieces_of_branches_.emplace_back(TextSketch::in_every_text, index);
    return;
  }
  for (const auto& probe : branch.required[0]) pieces_of_branches_.emplace_back(probe[1], index);
}

std::optional<std::string_view> PatternBranches::Branch::find(std::string_view text) const {
  const std::size_t at = find_text(text, start);
  if (at == std::string_view::npos) return std::nullopt;
  if (!patterns) return text.substr(at, start.size());
  const auto& [rest, whole] = *patterns;
  if (start.empty() || holds(text.substr(at + 1), start)) return whole.find_from(text, at, false);
  // Held to one place, RE2 needs no second pass backwards.
  const auto end = rest.find_from(text, at + start.size(), true);
  return end ? std::optional(text.substr(at, start.size() + end->size())) : std::nullopt;
}

std::optional<std::string_view> PatternBranches::find(std::string_view text, TextSketch& sketch) const {
  const auto is_there = [&](const std::vector<TextSketch::Probe>& probes) {
    return std::ranges::any_of(probes, [&](const auto& probe) { return sketch.may_hold(probe); });
  };
  std::optional<std::string_view> first;
  std::size_t tried = branches_.size();
  const auto has = sketch.pieces();
  for (const auto& [piece, index] : pieces_of_branches_) {
    if (!has(piece) || std::exchange(tried, index) == index) continue;
    if (!std::ranges::all_of(branches_[index].required, is_there)) continue;
    const auto found = branches_[index].find(text);
    if (found && (!first || found->data() < first->data())) first = found;
  }
  return first;
}

}  // namespace gpurun
