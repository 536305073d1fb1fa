#pragma once

#include "model/run_record.hpp"
#include "views/html.hpp"

namespace gpurun {

/// A bar for each attempt, on the run's clock.
Html attempts_timeline(const RunRecord& run);

/// The first failure's rank, then the others. Many ranks with one fate share a row, and get a cell each in a
/// map.
Html ranks_timeline(const AttemptRecord& attempt);

}  // namespace gpurun
