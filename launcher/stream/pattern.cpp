#include "stream/pattern.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <vector>

#include "stream/required_literals.hpp"

namespace gpurun {

const re2::RE2& Pattern::compiled() const {
  if (!compiled_) {
    re2::RE2::Options options;
    options.set_log_errors(false);
    // Bytes, not characters, so that `.` also passes over invalid UTF-8.
    options.set_encoding(re2::RE2::Options::EncodingLatin1);
    // With too little for its size, a pattern falls back on an engine that is twenty times slower.
    options.set_max_mem(std::clamp<std::int64_t>(2048 * std::ssize(expression_), 1 << 19, 1 << 22));
    compiled_ = std::make_shared<re2::RE2>(expression_, options);
  }
  return *compiled_;
}

std::string Pattern::error() const {
  return nests_too_deeply(expression_) ? "its groups are nested too deeply" : compiled().error();
}

std::optional<std::string_view> Pattern::find(std::string_view text) const {
  re2::StringPiece match;
  if (!compiled().Match({text.data(), text.size()}, 0, text.size(), re2::RE2::UNANCHORED, &match, 1))
    return std::nullopt;
  return std::string_view(match.data(), match.size());
}

std::string_view Pattern::capture(std::string_view text, std::string_view found,
                                  const std::string& name) const {
  if (!has_names_) return {};
  const auto group = compiled().NamedCapturingGroups().find(name);
  if (group == compiled().NamedCapturingGroups().end()) return {};
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(group->second) + 1);
  const auto start = static_cast<std::size_t>(found.data() - text.data());
  compiled().Match({text.data(), text.size()}, start, start + found.size(), re2::RE2::ANCHOR_BOTH,
                   groups.data(), static_cast<int>(groups.size()));
  return {groups.back().data(), groups.back().size()};
}

std::map<std::string, std::string> Pattern::captures(std::string_view text) const {
  std::map<std::string, std::string> named;
  if (!has_names_) return named;
  const re2::RE2& expression = compiled();
  if (!expression.ok() || expression.NamedCapturingGroups().empty()) return named;
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(expression.NumberOfCapturingGroups()) + 1);
  const bool matched = expression.Match({text.data(), text.size()}, 0, text.size(), re2::RE2::UNANCHORED,
                                        groups.data(), static_cast<int>(groups.size()));
  for (const auto& [name, index] : expression.NamedCapturingGroups()) {
    const auto& group = groups[static_cast<std::size_t>(index)];
    named[name] = matched ? std::string(group.begin(), group.end()) : "";
  }
  return named;
}

}  // namespace gpurun
