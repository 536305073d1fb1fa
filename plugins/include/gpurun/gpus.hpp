// What the probe found: the fact `gpu.inventory`, parsed. Every field is optional.
#pragma once

#include <gpurun/plugin.hpp>
#include <gpurun/text.hpp>

namespace gpurun::plugin {

struct Gpu {
  std::string uuid;
  std::string name;
  /// 80 for compute capability 8.0; 0 if unknown.
  int sm = 0;
  /// The N of /dev/nvidiaN, which is the host's number for it even inside a container.
  int minor_number = -1;
  int memory_mib = 0;
  bool exclusive = false;
  bool prohibited = false;
  bool mig = false;
  bool mps = false;
  /// Why it should not be used; empty for a sound one.
  std::string fault;
  std::vector<int> holders;
  /// Errors that it has had and may have got over, so they count only against it in a job that met one.
  std::string warning;
  /// Its number with CUDA_VISIBLE_DEVICES unset; -1 if CUDA does not show it.
  int ordinal = -1;
  /// The UUIDs of its MIG instances, by their GPU instance ids.
  std::multimap<int, std::string> instances;

  [[nodiscard]] bool is_busy() const { return prohibited || (exclusive && !holders.empty()); }
};

struct Inventory {
  /// In CUDA's order with CUDA_VISIBLE_DEVICES unset or, if CUDA could not start, in NVML's.
  std::vector<Gpu> gpus;
  /// In NVML's order, which is Slurm's, and with those that CUDA does not show.
  std::vector<Gpu> listed;
  bool cuda_works = false;
  std::string driver_version;
  /// The newest CUDA that the driver runs, as 12040 for 12.4; 0 if unknown.
  int driver_cuda = 0;
  std::string nccl_version;
  /// What kept the probe from seeing everything, as a cause id and in words.
  std::string problem_cause;
  std::string problem;

  /// `text` has a `key=value` on each line; `gpu=UUID` says which GPU the next lines are about.
  static Inventory parse(const std::string& text) {
    Inventory found;
    std::vector<Gpu>& in_nvml_order = found.listed;
    std::vector<std::size_t> cuda_order;
    std::size_t current = 0;
    for (const auto& line : split_at(text, '\n')) {
      const std::string key = line.substr(0, line.find('='));
      const std::string value = line.substr(std::min(key.size() + 1, line.size()));
      if (key == "gpu") {
        for (current = 0; current < in_nvml_order.size() && in_nvml_order[current].uuid != value;) ++current;
        if (current == in_nvml_order.size()) in_nvml_order.push_back({value});
      } else if (!found.read_machine_field(key, value) && !in_nvml_order.empty()) {
        if (key == "ordinal") cuda_order.push_back(current);
        read_gpu_field(in_nvml_order[current], key, value);
      }
    }
    found.cuda_works = !cuda_order.empty();
    for (const std::size_t index : cuda_order) found.gpus.push_back(in_nvml_order[index]);
    if (!found.cuda_works) found.gpus = in_nvml_order;
    return found;
  }

  /// The GPUs that the driver lists and CUDA does not. With MIG that is normal, and none counts.
  [[nodiscard]] std::vector<Gpu> missing_from_cuda() const {
    std::vector<Gpu> missing;
    for (const Gpu& gpu : listed) {
      if (gpu.mig || !cuda_works) return {};
      if (gpu.ordinal < 0) missing.push_back(gpu);
    }
    return missing;
  }

 private:
  bool read_machine_field(const std::string& key, const std::string& value) {
    if (key == "driver") driver_version = value;
    if (key == "driver_cuda") driver_cuda = integer_in(value, 0);
    if (key == "nccl") nccl_version = value;
    if (key == "problem" && (problem.empty() || problem_cause == "devices.none-visible")) {
      problem_cause = value.substr(0, value.find(' '));
      problem = value.substr(value.find(' ') + 1);
    }
    return key == "driver" || key == "driver_cuda" || key == "nccl" || key == "problem";
  }

  static void read_gpu_field(Gpu& gpu, const std::string& key, const std::string& value) {
    const int number = integer_in(value, 0);
    if (key == "name") gpu.name = value;
    if (key == "ordinal") gpu.ordinal = number;
    if (key == "instance") gpu.instances.emplace(std::atoi(value.c_str()), value.substr(value.find(' ') + 1));
    if (key == "sm") gpu.sm = number;
    if (key == "minor") gpu.minor_number = number;
    if (key == "memory_mib") gpu.memory_mib = number;
    if (key == "mode") gpu.exclusive = value == "exclusive";
    if (key == "mode") gpu.prohibited = value == "prohibited";
    if (key == "mig") gpu.mig = number != 0;
    if (key == "mps") gpu.mps = true;
    if (key == "fault" && gpu.fault.empty()) gpu.fault = value;
    if (key == "warning") gpu.warning = value;
    if (key == "holder") gpu.holders.push_back(number);
  }
};

/// For one of `missing_from_cuda`.
inline std::string describe_missing(const Gpu& gpu) {
  return "the driver lists " + gpu.uuid + ", but CUDA does not show it, so later GPUs have lower numbers" +
         (gpu.fault.empty() ? "" : "; " + gpu.fault);
}

inline std::string spell_cuda_version(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

}  // namespace gpurun::plugin
