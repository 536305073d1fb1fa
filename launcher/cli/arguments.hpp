#pragma once

#include <map>

#include "config/layers.hpp"

namespace gpurun {

/// A command line, cut into gpurun's options, a command's own switches, and the rest.
struct Arguments {
  std::vector<Setting> settings;
  Strings switches;
  /// Of the command's own flags that take one.
  std::map<std::string, std::string> values;
  Strings words;
  /// What came before the words.
  Strings options;
  /// The words followed `--`.
  bool after_separator = false;

  [[nodiscard]] bool has(const std::string& name) const;
};

/// Reads options up to `--` or, if `stop_at_word`, up to the first other word. `switches` are the
/// command's own flags, without dashes, and with `=` after one that takes a value. Throws a UserError.
void parse_arguments(const Strings& words, const Strings& switches, bool stop_at_word, Arguments& into);

}  // namespace gpurun
