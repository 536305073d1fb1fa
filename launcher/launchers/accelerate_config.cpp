#include "launchers/accelerate_config.hpp"

#include <filesystem>

#include "base/yaml_value.hpp"
#include "launchers/flags.hpp"

namespace gpurun {

std::string default_accelerate_config(const JobSpec& job) {
  const auto variable_or = [&](const std::string& name, const std::string& otherwise) {
    return job.env.contains(name) ? job.variable(name) : otherwise;
  };
  std::string folder = variable_or("HF_HOME", variable_or("XDG_CACHE_HOME", "~/.cache") + "/huggingface");
  if (folder == "~" || folder.starts_with("~/")) folder.replace(0, 1, job.variable("HOME"));
  return folder + "/accelerate/default_config.yaml";
}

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

}  // namespace gpurun
