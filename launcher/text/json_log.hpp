#pragma once

#include <functional>
#include <string_view>

namespace gpurun {

/// Gives the next block of a text, which lasts until the next call; an empty one at the end.
using NextBlock = std::function<std::string_view()>;

/// Passes on what a job printed: the cells' output for a notebook, the lines inside a collector's JSON
/// records (Docker, journald, cloud consoles), and any other text as it is. False for a malformed notebook.
bool read_printed_text(const NextBlock& next_block, const std::function<void(std::string_view)>& on_text);

}  // namespace gpurun
