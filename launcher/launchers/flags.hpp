#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/text.hpp"

namespace gpurun {

/// Takes a flag's name, without dashes in front and with `_` as `-`, and its value.
/// Returns the new value, or nothing to leave it.
using FlagEdit = std::function<std::optional<std::string>(const std::string& name, const std::string& value)>;

/// `--Master_Port` gives `master-port`.
std::string flag_name(std::string_view word);

/// Offers every `--name value`, `--name=value` and `name=value` to `edit`, also inside the text of a
/// `sh -c`. Returns how many it changed.
int edit_flags(Strings& command, const FlagEdit& edit);

/// The names and values that `edit_flags` would offer.
std::vector<std::pair<std::string, std::string>> flags_in(Strings command);

/// Takes out a flag, and the value after it if it has one. Returns whether it was there.
bool remove_flag(Strings& command, const std::string& name);

/// The position of the script in `sh -c SCRIPT`.
std::optional<std::size_t> shell_text_index(const Strings& command);
bool is_shell(std::string_view program);

}  // namespace gpurun
