#pragma once

#include "detect/detection.hpp"

namespace gpurun {

/// Feeds the logs in these files, folders and archives to the detection, and names on stderr what it leaves
/// unread. Throws a UserError if none of them holds text.
void read_saved_logs(const Strings& paths, Detection& detection);

}  // namespace gpurun
