#include "stream/plain_text.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gpurun {
namespace {

constexpr char escape_byte = '\x1b';

constexpr std::array<std::pair<std::string_view, std::string_view>, 6> typographic{
    {{"\u2018", "'"}, {"\u2019", "'"}, {"\u201C", "\""}, {"\u201D", "\""}, {"\u00A0", " "}, {"\uFEFF", ""}}};

bool may_need_work(char c) { return c == escape_byte || c == '\xE2' || c == '\xC2' || c == '\xEF' || c == 0; }

/// The length of the ECMA-48 sequence at the start of `text`.
std::size_t escape_length(std::string_view text) {
  if (text.size() < 2) return text.size();
  if (text[1] == ']') {  // A title or a link, which ends at BEL or ESC backslash.
    const auto end = text.find_first_of("\a\x1b", 2);
    return end == std::string_view::npos ? 2 : end + (text[end] == '\a' ? 1 : 0);
  }
  const char last_parameter = text[1] == '[' ? '?' : '/';
  std::size_t at = text[1] == '[' ? 2 : 1;
  while (at < text.size() && text[at] >= ' ' && text[at] <= last_parameter) ++at;
  return std::min(at + 1, text.size());
}

}  // namespace

std::string_view plain_text(std::string_view line, std::string& scratch) {
  if (std::ranges::none_of(line, may_need_work)) return line;
  scratch.clear();
  while (!line.empty()) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if(line, may_need_work) - line.begin());
    scratch += line.substr(0, plain);
    line.remove_prefix(plain);
    if (line.empty()) break;
    const auto* const known =
        std::ranges::find_if(typographic, [&](const auto& pair) { return line.starts_with(pair.first); });
    if (line[0] == escape_byte) {
      line.remove_prefix(escape_length(line));
    } else if (known != typographic.end()) {
      scratch += known->second;
      line.remove_prefix(known->first.size());
    } else {
      if (line[0] != 0) scratch += line[0];
      line.remove_prefix(1);
    }
  }
  return scratch;
}

}  // namespace gpurun
