#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/yaml_tree.hpp"

namespace gpurun {

/// A value from a YAML file, a flag or a variable that knows where it was written.
/// Every accessor throws a UserError that names the place if the value has another shape.
class YamlValue {
 public:
  using Entries = std::vector<std::pair<YamlValue, YamlValue>>;

  static YamlValue load(const std::string& path);
  static YamlValue parse(const std::string& text, const std::string& file_name);
  /// A single word that came from a flag or a variable.
  static YamlValue word(const std::string& text, const std::string& origin_name);

  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] std::string text() const;
  /// For what can only be one line, such as a pattern or a path. The line break that ends a block is left
  /// out.
  [[nodiscard]] std::string line() const;
  /// The text in lower case, with `_` read as `-`.
  [[nodiscard]] std::string keyword() const;
  /// The keyword, which must be one of `choices`. `what` names it in the error: "key", "action".
  [[nodiscard]] std::string choice(const std::string& what, const Strings& choices) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] int integer(int least) const;
  [[nodiscard]] double duration() const;
  /// A single value counts as a list of one.
  [[nodiscard]] std::vector<YamlValue> list() const;
  [[nodiscard]] Strings texts() const;
  /// Keys and values in file order. A key that is written twice is an error. `<<` merges others in.
  [[nodiscard]] Entries entries() const;

  [[nodiscard]] const Origin& origin() const { return origin_; }
  [[noreturn]] void reject(const std::string& fact, const std::string& help = {}) const;

 private:
  YamlValue(std::shared_ptr<const YamlNode> node, Origin origin)
      : node_(std::move(node)), origin_(std::move(origin)) {}
  [[nodiscard]] YamlValue child(std::size_t index, const Origin& fallback) const;

  std::shared_ptr<const YamlNode> node_;
  Origin origin_;
};

/// A key that must name an environment variable.
std::string variable_name(const YamlValue& key);

/// Checks a file's `version` key against the newest format that this release reads.
void check_format_version(const YamlValue& version);

}  // namespace gpurun
