#include "text/pattern.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <mutex>

#include "text/required_literals.hpp"

namespace gpurun {

struct Pattern::Shared {
  const re2::RE2& compiled() {
    std::call_once(once, [this] {
      re2::RE2::Options options;
      options.set_log_errors(false);
      // Bytes, not characters, so that `.` also passes over invalid UTF-8.
      options.set_encoding(re2::RE2::Options::EncodingLatin1);
      // With too little for its size, a pattern falls back on an engine that is twenty times slower.
      options.set_max_mem(std::clamp<std::int64_t>(2048 * std::ssize(expression), 1 << 19, 1 << 22));
      engine = std::make_unique<re2::RE2>(expression, options);
    });
    return *engine;
  }

  std::string expression;
  std::once_flag once;
  std::unique_ptr<re2::RE2> engine;
};

Pattern::Pattern(std::string expression) : shared_(std::make_shared<Shared>()) {
  shared_->expression = std::move(expression);
}

const std::string& Pattern::expression() const { return shared_->expression; }

std::string Pattern::error() const {
  return nests_too_deeply(expression()) ? "its groups are nested too deeply" : shared_->compiled().error();
}

std::optional<std::string_view> Pattern::find(std::string_view text) const {
  re2::StringPiece match;
  if (!shared_->compiled().Match({text.data(), text.size()}, 0, text.size(), re2::RE2::UNANCHORED, &match, 1))
    return std::nullopt;
  return std::string_view(match.data(), match.size());
}

std::map<std::string, std::string_view> Pattern::captures(std::string_view text) const {
  std::map<std::string, std::string_view> named;
  const re2::RE2& engine = shared_->compiled();
  if (!engine.ok() || engine.NamedCapturingGroups().empty()) return named;
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(engine.NumberOfCapturingGroups()) + 1);
  engine.Match({text.data(), text.size()}, 0, text.size(), re2::RE2::UNANCHORED, groups.data(),
               static_cast<int>(groups.size()));
  for (const auto& [name, index] : engine.NamedCapturingGroups()) {
    const auto& group = groups[static_cast<std::size_t>(index)];
    named[name] = {group.data(), group.size()};
  }
  return named;
}

}  // namespace gpurun
