#pragma once

#include <string_view>
#include <vector>

namespace gpurun {

/// Views into one text. They may overlap.
using TextParts = std::vector<std::string_view>;

/// The secrets that the text itself gives away: by a name, a place in a URL or header, or a known form.
/// It is one pass with no pattern to compile, since every start and every quoted line pays for it.
TextParts find_by_signs(std::string_view text);

/// Whether a variable or flag of this name has a secret in `value`.
bool is_named_secret(std::string_view name, std::string_view value);

/// Long enough, and with both letters and digits, so that it is no ordinary word.
bool looks_random(std::string_view value);

}  // namespace gpurun
