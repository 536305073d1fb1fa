#pragma once

#include <optional>
#include <string_view>

namespace gpurun {

/// For a line that shows progress, a number that changes as its counters do.
std::optional<long> progress_in(std::string_view text);

/// As "training finished" does.
bool announces_completion(std::string_view text);

/// As "retrying" or "falling back" does, beside an error.
bool says_it_goes_on(std::string_view text);

}  // namespace gpurun
