#pragma once

#include "model/run_record.hpp"
#include "views/html.hpp"

namespace gpurun {

/// The time of a step over the whole run; nothing if steps were not seen.
Html step_time_chart(const RunRecord& run);

/// Where the run's time went; nothing if steps were not seen.
Html ledger_chart(const RunRecord& run);

/// For each rank, how much of its time it waited for the others. The one that waited least comes first.
Html waiting_chart(const AttemptRecord& attempt);

}  // namespace gpurun
