#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace gpurun {

/// An RE2 expression. It is compiled on first use, since a healthy job needs almost none of them.
/// Copies share what is compiled, and any thread may use them.
class Pattern {
 public:
  explicit Pattern(std::string expression);

  [[nodiscard]] const std::string& expression() const;

  /// Why the expression is invalid; empty if it is valid.
  [[nodiscard]] std::string error() const;

  /// The part of `text` that matches.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view text) const;

  /// Every named group, as a part of `text`. One that took no part in the match is empty.
  [[nodiscard]] std::map<std::string, std::string_view> captures(std::string_view text) const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace gpurun
