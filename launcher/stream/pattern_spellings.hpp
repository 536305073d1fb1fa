#pragma once

#include "base/text.hpp"

namespace gpurun {

/// Takes from the front of a pattern the plain text that each match starts with. The pattern has no `|`
/// outside its groups.
std::string take_plain_start(std::string_view& pattern);

/// Every text that such a pattern matches, in the order in which RE2 prefers them. None unless they are few,
/// as those of `(?:CUDA|HIP) [Ee]rror` are.
Strings spellings_of(std::string_view pattern);

}  // namespace gpurun
