#pragma once

#include <string>

#include "model/run_record.hpp"

namespace gpurun {

/// One page that loads nothing and runs no script.
std::string html_report(const RunRecord& run);

}  // namespace gpurun
