#pragma once

#include <string_view>

#include "base/text.hpp"

namespace gpurun {

/// Strings of which every match of the RE2 `pattern` holds at least one, letter case aside.
/// None if nothing is certain. They hold no quotes, which a line may spell in curly form.
///
/// RE2's own FilteredRE2 would have to compile every pattern at start-up to find these.
Strings required_literals(std::string_view pattern);

/// Nothing if the pattern takes all digits alike, as `\d+` does and `code [1-9]` does not. Otherwise the
/// required literals of the alternatives that don't, which are none if nothing is certain.
std::optional<Strings> literals_where_digits_matter(std::string_view pattern);

}  // namespace gpurun
