#pragma once

#include <string_view>

#include "base/text.hpp"

namespace gpurun {

/// Strings of which every match of the RE2 `pattern` holds at least one, letter case aside.
/// None if nothing is certain. They hold no quotes, which a line may spell in curly form.
///
/// RE2's own FilteredRE2 would have to compile every pattern at start-up to find these.
Strings required_literals(std::string_view pattern);

/// Whether its groups lie deeper than the functions here will follow. They find nothing in such a pattern.
bool nests_too_deeply(std::string_view pattern);

/// What may differ between two lines: decimal digits, or also the letters of whole words like 0x7f3a.
enum class Digits { decimal, with_addresses };

/// Nothing if the pattern takes all digits alike, as `\d+` does and `code [1-9]` does not. Otherwise the
/// required literals of the alternatives that don't, as a line with 0 for each digit spells them. They are
/// none if nothing is certain.
std::optional<Strings> literals_where_digits_matter(std::string_view pattern, Digits digits);

}  // namespace gpurun
