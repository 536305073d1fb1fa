#pragma once

#include <gpurun/plugin.hpp>

namespace gpurun::hang {

/// Asks NCCL's RAS service (2.24 and later) for its status, if one of `pids` is the one that listens:
/// other jobs on the host may share the port. `address` is NCCL_RAS_ADDR, or empty for the default.
std::string query_ras(const std::string& address, const std::vector<int>& pids);

/// Adds the lines that name stragglers and dead ranks, on any host, to the finding.
void add_ras_report(const std::string& status, plugin::Finding& finding);

}  // namespace gpurun::hang
