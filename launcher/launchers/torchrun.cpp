#include "launchers/own_flags.hpp"

namespace gpurun {
namespace {

void read_torchrun(const JobSpec& job, Launch& launch) {
  const OwnFlags flags(job, launch.program,
                       {"standalone", "module", "no-python", "run-path", "use-env", "virtual-local-rank"},
                       "PET_");
  const std::string nodes = flags.get("nnodes", "1");
  launch.nodes = to_int(nodes.substr(0, nodes.find(':'))).value_or(1);
  launch.max_nodes = to_int(nodes.substr(nodes.find(':') + 1)).value_or(1);
  launch.ranks = to_int(flags.get("nproc-per-node", "1")).value_or(0);
  launch.log_folder = flags.get("log-dir");
  if (flags.get("standalone", "0") != "0") return;
  const bool is_static = flags.get("rdzv-backend", "static") == "static";
  if (is_static) launch.node_rank = to_int(flags.get("node-rank", "0"));
  launch.run_id = flags.get("rdzv-id", "none");
  launch.endpoint = flags.get("rdzv-endpoint", fmt::format("{}:{}", flags.get("master-addr", "127.0.0.1"),
                                                           flags.get("master-port", "29500")));
}

}  // namespace

Launcher torchrun_launcher() {
  return {.name = "torchrun",
          .programs = {"torchrun", "torch.distributed.run", "torch.distributed.launch"},
          .rank_flags = {"nproc*"},
          .read = read_torchrun,
          .hosts_store = true};
}

}  // namespace gpurun
