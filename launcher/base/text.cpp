#include "base/text.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <cmath>
#include <set>

#include "base/secrets.hpp"

namespace gpurun {
namespace {

template <typename Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

struct CodePoint {
  char32_t value;
  std::size_t bytes;
};

std::optional<CodePoint> decode_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  const char* end = text.data();
  const utf::code_point value = utf::utf_traits<char>::decode(end, text.data() + text.size());
  if (value == utf::illegal || value == utf::incomplete) return std::nullopt;
  return CodePoint{value, static_cast<std::size_t>(end - text.data())};
}

bool is_control(char32_t c) {
  const bool reorders_text = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  return c < 0x20 || (c >= 0x7F && c < 0xA0) || reorders_text;
}

/// How far `typed` is from `known`, if it is a slip for it or a part of it.
std::optional<std::size_t> slip_distance(std::string_view typed, std::string_view known) {
  constexpr std::size_t as_a_part = 3;
  if (typed.size() > 3 && contains(known, typed) && known.size() > typed.size() + 1)
    return known.starts_with("no-") && !typed.starts_with("no") ? std::nullopt : std::optional(as_a_part);
  // What stands before the whole of a name, such as `no` or `un`, turns its meaning round.
  if (typed.ends_with(known) && typed.size() > known.size() + 1) return std::nullopt;
  // Only the words that differ count: `memory.oom` is as far from `memory.shm` as `oom` is from `shm`.
  const auto drop_shared = [&](bool at_start) {
    const std::size_t mark = at_start ? known.find_first_of("-.") : known.find_last_of("-.");
    if (mark == std::string_view::npos) return false;
    const std::string_view shared = at_start ? known.substr(0, mark + 1) : known.substr(mark);
    if (at_start ? !typed.starts_with(shared) : !typed.ends_with(shared)) return false;
    for (std::string_view* text : {&typed, &known})
      *text = text->substr(at_start ? shared.size() : 0, text->size() - shared.size());
    return true;
  };
  while (drop_shared(true) || drop_shared(false)) {
  }
  // Another first letter makes another word of a short one: `cpu` and `gpu`.
  if (known.size() <= 3 && typed.size() == known.size() && typed.substr(0, 1) != known.substr(0, 1))
    return std::nullopt;
  const std::size_t distance = edit_distance(typed, known);
  return distance <= (known.size() >= 7 ? 2 : 1) ? std::optional(distance) : std::nullopt;
}

}  // namespace

std::string to_lower(std::string_view text) { return boost::to_lower_copy(std::string(text)); }

std::string to_upper(std::string_view text) { return boost::to_upper_copy(std::string(text)); }

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  return boost::replace_all_copy(std::string(text), from, to);
}

Strings split(std::string_view text, char separator) {
  Strings parts;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string join(const Strings& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string padded(std::string_view text, std::size_t width) {
  return fmt::format("{}{}", text, std::string(width - std::min(text.size(), width - 1), ' '));
}

std::string_view base_name(std::string_view path) { return path.substr(path.find_last_of("/\\") + 1); }

std::optional<int> to_int(std::string_view text) { return parse_whole<int>(text); }

std::optional<double> to_double(std::string_view text) {
  const auto value = parse_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

bool glob_matches(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool any_glob_matches(const Strings& patterns, const std::string& text) {
  return std::ranges::any_of(patterns, [&](const auto& pattern) { return glob_matches(pattern, text); });
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const std::size_t substitution = a[i - 1] == b[j - 1] ? 0 : 1;
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + substitution});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

std::string nearest_word(std::string_view word, const Strings& candidates) {
  const std::string typed = to_lower(word.substr(0, 64));
  std::set<std::pair<std::size_t, std::string>> close;
  for (const auto& candidate : candidates) {
    if (const auto distance = slip_distance(typed, candidate)) close.emplace(*distance, candidate);
  }
  const bool is_tie = close.size() > 1 && std::next(close.begin())->first == close.begin()->first;
  return close.empty() || is_tie ? "" : close.begin()->second;
}

std::string suggest(std::string_view what, std::string_view word, const Strings& candidates) {
  constexpr std::size_t few = 13;
  if (const std::string nearest = nearest_word(word, candidates); !nearest.empty())
    return fmt::format("the closest {} is `{}`", what, nearest);
  return candidates.size() <= few ? fmt::format("write one of `{}`", join(candidates, "`, `")) : "";
}

bool is_utf8(std::string_view text) {
  while (const auto point = text.empty() ? std::nullopt : decode_utf8(text)) text.remove_prefix(point->bytes);
  return text.empty();
}

std::string without_controls(std::string_view text) {
  std::string out(text.begin(), std::ranges::find_if(text, [](char c) { return c < ' ' || c > '~'; }));
  text.remove_prefix(out.size());
  while (!text.empty()) {
    const auto point = decode_utf8(text);
    if (!point) {
      out += "\uFFFD";
    } else if (point->value == '\t' || point->value == '\n') {
      out += ' ';
    } else if (!is_control(point->value)) {
      out += text.substr(0, point->bytes);
    }
    text.remove_prefix(point ? point->bytes : 1);
  }
  return out;
}

std::string printable(std::string_view text, std::size_t max_bytes) {
  // What lies this far past the cut can't give away a secret before it.
  constexpr std::size_t look_ahead = 512;
  const bool is_long = text.size() > max_bytes && text.size() - max_bytes > look_ahead;
  const std::string safe = masked(is_long ? text.substr(0, max_bytes + look_ahead) : text);
  std::string out = without_controls(safe);
  // A control code may have stood in the middle of a secret.
  if (out.size() != safe.size()) out = masked(out);
  std::size_t end = max_bytes;
  while (end < out.size() && (static_cast<unsigned char>(out[end]) & 0xC0U) == 0x80) ++end;
  return is_long || end < out.size() ? out.substr(0, end) + "…" : out;
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](char c) { return is_alnum(c) || contains("-_./:=,+@%", {&c, 1}); };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return fmt::format("'{}'", replace_all(word, "'", "'\\''"));
}

}  // namespace gpurun
