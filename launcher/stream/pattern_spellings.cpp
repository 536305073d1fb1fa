#include "stream/pattern_spellings.hpp"

#include <algorithm>

namespace gpurun {
namespace {

constexpr std::size_t max_spellings = 16;

bool starts_with_any(std::string_view text, std::string_view characters) {
  return !text.empty() && contains(characters, text.substr(0, 1));
}

bool take_mark(std::string_view& pattern, std::string_view mark) {
  if (!pattern.starts_with(mark)) return false;
  pattern.remove_prefix(mark.size());
  return true;
}

std::optional<char> take_plain_character(std::string_view& pattern) {
  if (pattern.empty() || starts_with_any(pattern, "[](){}.^$*+?|")) return std::nullopt;
  const bool is_escaped = pattern[0] == '\\';
  if (is_escaped && (pattern.size() < 2 || is_alnum(pattern[1]))) return std::nullopt;
  const char plain = pattern[is_escaped ? 1 : 0];
  pattern.remove_prefix(is_escaped ? 2 : 1);
  return plain;
}

Strings spell_sequence(std::string_view& pattern);

Strings spell_atom(std::string_view& pattern) {
  if (const auto plain = take_plain_character(pattern)) return {cat(*plain)};
  Strings all;
  if (take_mark(pattern, "[")) {
    for (; !pattern.empty() && is_alnum(pattern[0]); pattern.remove_prefix(1)) all.push_back(cat(pattern[0]));
    return take_mark(pattern, "]") ? all : Strings();
  }
  if (take_mark(pattern, "(?P<")) {
    pattern.remove_prefix(pattern.find('>') + 1);
  } else if (!take_mark(pattern, "(?:")) {
    return {};
  }
  do {
    const Strings choice = spell_sequence(pattern);
    if (choice.empty()) return {};
    all.insert(all.end(), choice.begin(), choice.end());
  } while (take_mark(pattern, "|"));
  return take_mark(pattern, ")") ? all : Strings();
}

Strings spell_sequence(std::string_view& pattern) {
  Strings all{""};
  while (!pattern.empty() && !starts_with_any(pattern, "|)")) {
    Strings ends = spell_atom(pattern);
    if (ends.empty()) return {};
    if (take_mark(pattern, "?")) ends.emplace_back();
    if (all.size() * ends.size() > max_spellings) return {};
    Strings longer;
    for (const std::string& start : all) {
      for (const std::string& end : ends) longer.push_back(start + end);
    }
    all = std::move(longer);
  }
  return all;
}

}  // namespace

std::string take_plain_start(std::string_view& pattern) {
  std::string start;
  for (std::string_view rest = pattern; const auto plain = take_plain_character(rest); pattern = rest) {
    if (starts_with_any(rest, "*+?{")) break;
    start += *plain;
  }
  return start;
}

Strings spellings_of(std::string_view pattern) {
  constexpr std::size_t longest_pattern = 500;
  Strings all = pattern.size() > longest_pattern ? Strings() : spell_sequence(pattern);
  return pattern.empty() ? all : Strings();
}

}  // namespace gpurun
