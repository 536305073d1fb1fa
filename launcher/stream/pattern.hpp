#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace gpurun {

/// An RE2 expression that is compiled on first use, since a healthy job needs almost none of them.
/// Not for use from two threads at once.
class Pattern {
 public:
  explicit Pattern(std::string expression)
      : expression_(std::move(expression)), has_names_(expression_.find('<') != std::string::npos) {}

  [[nodiscard]] const std::string& expression() const { return expression_; }
  /// Why the expression is invalid; empty if it is valid.
  [[nodiscard]] std::string error() const;
  /// The part of `text` that matches.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view text) const;
  /// Every named group; one that took no part in the match, or if there is no match, is empty.
  [[nodiscard]] std::map<std::string, std::string> captures(std::string_view text) const;

  /// One of them, as a part of `text`, given what `find` has `found` there.
  [[nodiscard]] std::string_view capture(std::string_view text, std::string_view found,
                                         const std::string& name) const;

 private:
  [[nodiscard]] const re2::RE2& compiled() const;

  std::string expression_;
  bool has_names_;
  mutable std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace gpurun
