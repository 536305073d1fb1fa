#pragma once

#include <string_view>

namespace gpurun {

inline constexpr std::string_view watcher_flag = "--internal-watcher";

/// Stands in for gpurun on another host of the job. The first agent there starts it, with a listening socket
/// as its standard input. It returns at once, and leaves the work to a child that is no longer the rank's.
int run_watcher();

}  // namespace gpurun
