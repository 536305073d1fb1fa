#pragma once

#include <fmt/format.h>

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpurun {

using Strings = std::vector<std::string>;
using Fields = std::map<std::string, std::string>;

/// Empty for a missing key.
inline std::string value_at(const Fields& fields, const std::string& key) {
  const auto found = fields.find(key);
  return found == fields.end() ? "" : found->second;
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_alnum(char c) { return is_digit(c) || is_lower(c) || is_upper(c); }
constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Where `part`, a view into `text`, starts.
constexpr std::size_t offset_of(std::string_view part, std::string_view text) {
  return static_cast<std::size_t>(part.data() - text.data());
}

constexpr std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// Empty pieces are left out.
Strings split(std::string_view text, char separator);
std::string join(const Strings& parts, std::string_view separator);
/// A table's cell: the text, and spaces up to `width`, at least one.
std::string padded(std::string_view text, std::size_t width);
std::string_view base_name(std::string_view path);

/// The whole text must be the number.
std::optional<int> to_int(std::string_view text);
std::optional<double> to_double(std::string_view text);

/// Shell-style wildcards, as in `hardware.*`.
bool glob_matches(const std::string& pattern, const std::string& text);
bool any_glob_matches(const Strings& patterns, const std::string& text);

/// Edits, a swap of neighbours counting as one, that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b);
/// The candidate that `word` is a slip for, or a part of; empty if none is close, or several are as close.
std::string nearest_word(std::string_view word, const Strings& candidates);
/// Help for an unknown `what`, such as "key": the nearest word or else, if they are few, all of them.
std::string suggest(std::string_view what, std::string_view word, const Strings& candidates);

bool is_utf8(std::string_view text);
/// Valid UTF-8 with no control codes. What is shown or stored needs `printable`.
std::string without_controls(std::string_view text);

/// Makes text safe to show: no control codes, no secrets, and then a marked cut at `max_bytes`.
std::string printable(std::string_view text, std::size_t max_bytes = 2000);
/// Quotes a word so that a user can paste it into a shell.
std::string shell_quoted(std::string_view word);

}  // namespace gpurun
