#include "base/files.hpp"
#include "launchers/own_flags.hpp"

namespace gpurun {
namespace {

void read_deepspeed(const JobSpec& job, Launch& launch) {
  const OwnFlags flags(job, launch.program,
                       {"module", "no-python", "no-local-rank", "no-ssh-check", "force-multi", "save-pid",
                        "bind-cores-to-rank"});
  const bool has_hosts = path_exists(flags.get("hostfile", flags.get("h", "/job/hostfile")));
  const bool one_per_node = std::ranges::any_of(
      job.command, [](const auto& word) { return word.starts_with('-') && flag_name(word) == "no-ssh"; });
  launch.stays_on_this_host = !has_hosts || one_per_node;
  if (!one_per_node) return;
  launch.nodes = launch.max_nodes = to_int(flags.get("num-nodes")).value_or(1);
  launch.node_rank = to_int(flags.get("node-rank"));
  launch.run_id = "none";
  launch.endpoint = fmt::format("{}:{}", flags.get("master-addr"), flags.get("master-port", "29500"));
}

}  // namespace

Launcher deepspeed_launcher() {
  return {.name = "deepspeed", .programs = {"deepspeed"}, .rank_flags = {"num-gpus"}, .read = read_deepspeed};
}

}  // namespace gpurun
