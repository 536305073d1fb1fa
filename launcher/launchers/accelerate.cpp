#include <filesystem>

#include "base/yaml_value.hpp"
#include "launchers/own_flags.hpp"

namespace gpurun {
namespace {

/// Where `accelerate config` saves its answers for this job's user.
std::string default_accelerate_config(const JobSpec& job) {
  const auto variable_or = [&](const std::string& name, const std::string& otherwise) {
    return job.env.contains(name) ? job.variable(name) : otherwise;
  };
  std::string folder = variable_or("HF_HOME", variable_or("XDG_CACHE_HOME", "~/.cache") + "/huggingface");
  if (folder == "~" || folder.starts_with("~/")) folder.replace(0, 1, job.variable("HOME"));
  return folder + "/accelerate/default_config.yaml";
}

/// The settings that bear on where the ranks run, named as their flags are. None for a file that accelerate
/// itself would refuse.
Fields read_accelerate_config(const std::string& path) {
  std::error_code unknown;
  // Reading a pipe would take its text from the job.
  if (!std::filesystem::is_regular_file(path, unknown)) return {};
  Fields values;
  const auto take = [&](const YamlValue& key, const YamlValue& value) {
    static const Strings wanted{"compute-environment",
                                "distributed-type",
                                "num-machines",
                                "machine-rank",
                                "main-process-ip",
                                "main-process-port",
                                "deepspeed-multinode-launcher",
                                "mpirun-hostfile"};
    const std::string name = flag_name(key.text());
    if (std::ranges::count(wanted, name) > 0 && !value.is_null()) values[name] = value.text();
  };
  try {
    for (const auto& [key, value] : YamlValue::load(path).entries()) {
      take(key, value);
      if (value.is_null() || (key.text() != "deepspeed_config" && key.text() != "mpirun_config")) continue;
      for (const auto& [inner_key, inner_value] : value.entries()) take(inner_key, inner_value);
    }
  } catch (const UserError&) {
    return {};
  }
  // SageMaker's machines are not this cluster's.
  return values["compute-environment"] == "AMAZON_SAGEMAKER" ? Fields() : values;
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
  launch.endpoint = fmt::format("{}:{}", setting("main-process-ip"), setting("main-process-port", "29500"));
}

}  // namespace

Launcher accelerate_launcher() {
  return {.name = "accelerate",
          .programs = {"accelerate", "accelerate.commands.launch"},
          .rank_flags = {"num-processes"},
          .read = read_accelerate,
          .joins_slurm_tasks = true};
}

}  // namespace gpurun
