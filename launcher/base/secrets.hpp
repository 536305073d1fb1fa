#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/text.hpp"

// The one masker, for all that gpurun prints, stores or hands on. `printable` calls it. Any thread may.

namespace gpurun {

constexpr std::string_view secret_mask = "***";

/// Remembers the secrets of these variables and words, to mask them wherever the job repeats them.
void learn_secrets(const std::map<std::string, std::string>& env, const Strings& command);

/// The text with `***` for each secret. Masking it again changes nothing.
std::string masked(std::string_view text);
/// The same for `part`, a view into `text`, also where it cuts a secret off from what gives it away.
std::string masked_part(std::string_view text, std::string_view part);
/// The value of the variable or flag `name`.
std::string masked_value(std::string_view name, std::string_view value);
Strings masked_command(Strings words);

}  // namespace gpurun
