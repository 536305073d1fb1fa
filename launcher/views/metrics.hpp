#pragma once

#include "model/status.hpp"

namespace gpurun {

/// In Prometheus's text format. docs/watching.md lists the metrics.
std::string spell_metrics(const Status& status);

}  // namespace gpurun
