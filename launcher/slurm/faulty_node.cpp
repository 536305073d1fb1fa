#include "slurm/faulty_node.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "launchers/launch.hpp"

namespace gpurun {
namespace {

/// The names that Slurm may have for the cause's node, the likeliest first.
Strings names_for_node(const Finding& cause, const JobSpec& job) {
  if (!cause.node.empty()) return {cause.node};
  if (cause.host == host_name() && !describe_launch(job).may_be_remote())
    return {job.variable("SLURMD_NODENAME"), cause.host, cause.host.substr(0, cause.host.find('.'))};
  const bool is_address = cause.host.find_first_not_of("0123456789.") == std::string::npos;
  return {cause.host, is_address ? "" : cause.host.substr(0, cause.host.find('.'))};
}

}  // namespace

std::string faulty_node(const Finding& cause, const JobSpec& job) {
  std::string allocation = job.variable("SLURM_JOB_NODELIST");
  if (job.variable("SLURM_JOB_NUM_NODES") == "1") return allocation;
  if (cause.role < Role::crash) return {};  // It only saw another fail.
  for (const std::string& name : names_for_node(cause, job)) {
    if (std::ranges::count(hosts_in(allocation), name) > 0) return name;
  }
  return {};
}

}  // namespace gpurun
