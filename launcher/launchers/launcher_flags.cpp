#include "launchers/launcher_flags.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "launchers/accelerate_config.hpp"
#include "launchers/flags.hpp"

namespace gpurun {
namespace {

/// The flags of a launcher that parses them with argparse. They end at the script.
class OwnFlags {
 public:
  OwnFlags(const JobSpec& job, std::size_t program, const Strings& switches, std::string variable_prefix = {})
      : job_(job), variable_prefix_(std::move(variable_prefix)) {
    const Strings& words = job.command;
    for (std::size_t i = program + 1; i < words.size() && (words[i].starts_with('-') || words[i] == "launch");
         ++i) {
      const std::string name = flag_name(words[i]);
      const bool is_switch = name == "m" || name == "q" || name == "launch" || i + 1 == words.size() ||
                             words[i + 1].starts_with("--") ||
                             std::ranges::any_of(switches, [&](const std::string& known) {
                               return name.size() > 2 && known.starts_with(name);
                             });
      const auto equals = words[i].find('=');
      values_[name] = equals != std::string::npos ? words[i].substr(equals + 1)
                      : is_switch                 ? "1"
                                                  : words[++i];
    }
  }

  /// Only as it is spelt in full.
  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }

  [[nodiscard]] std::string get(const std::string& name, const std::string& otherwise = {}) const {
    // argparse takes any unambiguous start of a flag.
    const auto given = std::ranges::find_if(values_, [&](const auto& flag) {
      return flag.first == name || (flag.first.size() > 1 && name.starts_with(flag.first));
    });
    if (given != values_.end()) return given->second;
    const std::string variable =
        variable_prefix_.empty() ? ""
                                 : job_.variable(variable_prefix_ + to_upper(replace_all(name, "-", "_")));
    return variable.empty() ? otherwise : variable;
  }

 private:
  const JobSpec& job_;
  std::string variable_prefix_;
  std::map<std::string, std::string> values_;
};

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
  launch.endpoint = flags.get(
      "rdzv-endpoint", cat(flags.get("master-addr", "127.0.0.1"), ":", flags.get("master-port", "29500")));
}

void read_accelerate(const JobSpec& job, Launch& launch) {
  static const Strings switches = split(
      "quiet cpu multi-gpu tpu tpu-cluster no-tpu-cluster tpu-use-sudo downcast-bf16 enable-cpu-affinity "
      "dynamo-use-fullgraph dynamo-use-dynamic dynamo-use-regional-compilation use-deepspeed use-fsdp "
      "use-parallelism-config use-megatron-lm same-network module no-python fp8-use-autocast-during-eval "
      "debug",
      ' ');
  const OwnFlags flags(job, launch.program, switches);
  Fields config = read_accelerate_config(
      flags.get("config-file", flags.has("cpu") ? "" : default_accelerate_config(job)));
  const auto setting = [&](const std::string& name, const std::string& otherwise = {}) {
    return flags.get(name, config[name].empty() ? otherwise : config[name]);
  };
  launch.nodes = launch.max_nodes = to_int(setting("num-machines")).value_or(1);

  const Strings other_kinds{"cpu", "multi-gpu", "tpu", "use-fsdp", "use-megatron-lm"};
  const bool uses_deepspeed =
      flags.has("use-deepspeed") ||
      (config["distributed-type"] == "DEEPSPEED" &&
       std::ranges::none_of(other_kinds, [&](const std::string& kind) { return flags.has(kind); }));
  const std::string spreader =
      uses_deepspeed && launch.nodes > 1 ? setting("deepspeed-multinode-launcher", "pdsh") : "standard";
  // With these, one accelerate starts the ranks of every host.
  if (!setting("mpirun-hostfile").empty() || (spreader != "standard" && spreader != "nossh")) {
    launch.stays_on_this_host = false;
    launch.nodes = launch.max_nodes = 1;
  }
  if (launch.nodes == 1 || setting("main-process-ip").empty()) return;
  launch.node_rank = to_int(setting("machine-rank"));
  launch.run_id = "none";
  launch.endpoint = cat(setting("main-process-ip"), ":", setting("main-process-port", "29500"));
}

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
  launch.endpoint = cat(flags.get("master-addr"), ":", flags.get("master-port", "29500"));
}

std::string first_host_in_file(const std::string& path) {
  for (const auto& line : split(read_file(path, 1U << 16U).value_or(""), '\n')) {
    const std::string_view text = trim(line);
    if (!text.empty() && !text.starts_with('#'))
      return std::string(text.substr(0, text.find_first_of(" \t:")));
  }
  return {};
}

void read_mpirun(const JobSpec& job, Launch& launch) {
  // In an allocation, mpirun finds the other hosts by itself.
  launch.stays_on_this_host = to_int(job.variable("SLURM_JOB_NUM_NODES")).value_or(0) <= 1 &&
                              !job.env.contains("PBS_NODEFILE") && !job.env.contains("LSB_HOSTS");
  for (std::size_t i = launch.program + 1; i + 1 < job.command.size(); ++i) {
    if (!job.command[i].starts_with('-')) continue;
    const std::string name = flag_name(job.command[i]);
    const auto equals = job.command[i].find('=');
    const std::string value =
        equals == std::string::npos ? job.command[i + 1] : job.command[i].substr(equals + 1);
    if ((name == "np" || name == "n") && launch.ranks == 0) launch.ranks = to_int(value).value_or(0);
    const bool names_file = name == "f" || name == "hostfile" || name == "machinefile";
    if (!names_file && name != "h" && !name.starts_with("host")) continue;
    launch.stays_on_this_host = false;
    if (launch.first_host.empty())
      launch.first_host = names_file ? first_host_in_file(value) : value.substr(0, value.find_first_of(":,"));
  }
  if (!launch.stays_on_this_host) launch.ranks = 0;
}

}  // namespace

void read_launcher_flags(const JobSpec& job, Launch& launch) {
  if (launch.launcher == Launcher::torchrun) read_torchrun(job, launch);
  if (launch.launcher == Launcher::accelerate) read_accelerate(job, launch);
  if (launch.launcher == Launcher::deepspeed) read_deepspeed(job, launch);
  if (launch.launcher == Launcher::mpirun) read_mpirun(job, launch);
}

std::string first_host_in(std::string_view list) {
  std::string name;
  for (std::size_t at = 0; at < list.size() && list[at] != ','; ++at) {
    if (list[at] != '[') {
      name += list[at];
      continue;
    }
    name += list.substr(at + 1, list.find_first_of("-,]", at) - at - 1);
    at = std::min(list.find(']', at), list.size());
  }
  return name;
}

}  // namespace gpurun
