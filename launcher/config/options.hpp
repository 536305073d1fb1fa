#pragma once

#include <span>
#include <string_view>
#include <variant>

#include "config/policy.hpp"

namespace gpurun {

/// A setting that is a flag (`--max-attempts`), a variable (`GPURUN_MAX_ATTEMPTS`) and a policy key.
struct Option {
  using Field = std::variant<bool Policy::*, int Policy::*, std::optional<int> Policy::*, Seconds Policy::*,
                             std::optional<Seconds> Policy::*, std::string Policy::*, Strings Policy::*,
                             std::optional<YamlValue> Policy::*, std::vector<YamlValue> Policy::*>;

  std::string_view name;
  /// The word for its value in `--help`; empty for a switch.
  std::string_view value_name;
  Field field;
  std::string_view help;

  [[nodiscard]] std::string variable() const;
  /// Each layer adds to it, where other options replace.
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool names_file() const { return value_name == "FILE"; }
  /// Throws a UserError for a bad value. A relative path in a file is taken from that file's folder.
  void set(Policy& policy, const YamlValue& value) const;
  /// The value in force, as YAML.
  [[nodiscard]] std::string spell(const Policy& policy) const;
};

std::span<const Option> all_options();
/// Null if there is none.
const Option* find_option(std::string_view name);
Strings option_names();

/// `path` as written in the file that `origin` names, or on the command line.
std::string resolve_path(const std::string& path, const Origin& origin);

}  // namespace gpurun
