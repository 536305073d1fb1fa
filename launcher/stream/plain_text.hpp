#pragma once

#include <string>
#include <string_view>

namespace gpurun {

/// A line as its program meant it: no colour or cursor codes, and straight quotes and plain spaces where
/// a forum or an editor changed them. Returns `line` itself if it needs nothing, else a view of `scratch`.
std::string_view plain_text(std::string_view line, std::string& scratch);

}  // namespace gpurun
