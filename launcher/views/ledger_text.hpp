#pragma once

#include "model/ledger.hpp"

namespace gpurun {

/// "goodput 84%: productive 5h2m, startup 12m3s, …"; empty if steps were not seen.
std::string describe_ledger(const Ledger& ledger);

/// The last line of a run that was retried after failures in training; otherwise empty.
std::string describe_cost_of_failures(const RunRecord& run);

}  // namespace gpurun
