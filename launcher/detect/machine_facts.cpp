#include "detect/machine_facts.hpp"

#include <algorithm>
#include <cstdlib>
#include <gpurun/gpus.hpp>

#include "base/files.hpp"
#include "gpu/probe.hpp"

namespace gpurun {
namespace {

bool hides_all_gpus() {
  const char* const list = std::getenv("CUDA_VISIBLE_DEVICES");
  return list != nullptr && (trim(list).empty() || trim(list).starts_with('-'));
}

/// A GPU whose driver is broken counts: that only makes a move to the CPU need the user's consent.
bool job_has_gpu(const std::function<void()>& while_waiting) {
  // WSL has no device file for each GPU.
  return is_gpu_in_sight() ||
         (!hides_all_gpus() &&
          !plugin::Inventory::parse(probe_gpus(current_environment(), while_waiting)).gpus.empty());
}

}  // namespace

bool is_gpu_in_sight() {
  if (hides_all_gpus()) return false;
  if (!environment_value("SLURM_JOB_GPUS").empty() || !environment_value("SLURM_STEP_GPUS").empty())
    return true;
  return std::ranges::any_of(list_folder("/dev"), [](const std::string& path) {
    const std::string_view name = base_name(path);
    return (name.starts_with("nvidia") && to_int(name.substr(6))) || name == "nvgpu" || name == "kfd";
  });
}

std::optional<std::string> machine_fact(const std::string& key, const std::function<void()>& while_waiting) {
  if (key.starts_with("env.")) {
    const char* const value = std::getenv(key.substr(4).c_str());
    return value == nullptr ? std::nullopt : std::optional<std::string>(value);
  }
  if (key == "host") return host_name();
  if (key == "gpu.inventory") return probe_gpus(current_environment(), while_waiting);
  if (key == "gpu.list-is-set") return std::getenv("CUDA_VISIBLE_DEVICES") == nullptr ? "0" : "1";
  if (key == "gpu.granted") return job_has_gpu(while_waiting) ? "1" : "0";
  if (key == "jetson.release") return jetson_release();
  return std::nullopt;
}

}  // namespace gpurun
