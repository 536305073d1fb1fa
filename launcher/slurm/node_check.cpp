#include "slurm/node_check.hpp"

#include <sys/statvfs.h>
#include <syslog.h>

#include <algorithm>
#include <gpurun/gpus.hpp>

#include "base/files.hpp"
#include "config/trust.hpp"
#include "gpu/probe.hpp"
#include "model/job_spec.hpp"
#include "slurm/scontrol.hpp"

namespace gpurun {
namespace {

struct NodeFault {
  std::string cause;
  std::string text;
  /// A sound node may show it too, so it is only logged.
  bool is_doubtful = false;
};

Probe probe_node(JobSpec hook) {
  Strings folders = split(hook.variable("LD_LIBRARY_PATH"), ':');
  std::erase_if(folders, [](const std::string& folder) {
    return !folder.starts_with('/') || !is_in_safe_hands(folder);
  });
  std::erase_if(hook.env, [](const auto& variable) {
    return variable.first.starts_with("LD_") || variable.first.starts_with("CUDA_");
  });
  if (!folders.empty()) hook.env["LD_LIBRARY_PATH"] = join(folders, ":");
  hook.env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";  // Slurm's order.
  return run_probe(hook.env, longest_probe_in_hook);
}

std::vector<NodeFault> gpu_faults(const JobSpec& hook) {
  const Probe probe = probe_node(hook);
  const auto inventory = plugin::Inventory::parse(probe.text);
  const Strings allocated = split(hook.variable("SLURM_JOB_GPUS"), ',');
  std::vector<NodeFault> faults;
  // Many sites put the driver's libraries on their CPU nodes too.
  const bool has_gpus = !inventory.gpus.empty() || !allocated.empty() || path_exists("/dev/nvidia0");
  if (inventory.problem_cause == "hardware.gpu" ||
      (inventory.problem_cause == "driver.mismatch" && has_gpus && !contains(inventory.problem, "stub")))
    faults.push_back({inventory.problem_cause, inventory.problem});
  // The driver may only be slow, and a crashed probe may be our own fault.
  if (probe.end == HelperProcess::End::timed_out || probe.end == HelperProcess::End::crashed) {
    const auto blank = probe.trouble.find(' ');
    faults.push_back({probe.trouble.substr(0, blank), probe.trouble.substr(blank + 1), true});
  }
  // With MIG, Slurm numbers the instances.
  const std::vector<plugin::Gpu>& gpus = inventory.listed;
  const bool numbers_fit = std::ranges::none_of(gpus, &plugin::Gpu::mig);
  const bool some_are_missing = !inventory.missing_from_cuda().empty() && probe.trouble.empty();
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    const plugin::Gpu& gpu = gpus[index];
    const bool is_allocated = std::ranges::count(allocated, fmt::to_string(index)) > 0;
    if (!allocated.empty() && numbers_fit && !is_allocated) continue;
    const bool is_missing = some_are_missing && gpu.ordinal < 0;
    const std::string text = !gpu.fault.empty() ? gpu.fault
                             : is_missing       ? "CUDA does not show it"
                                                : gpu.warning;
    if (!text.empty())
      faults.push_back({"hardware.gpu", fmt::format("GPU {} ({}): {}", index, gpu.uuid, text),
                        gpu.fault.empty() && !(is_missing && is_allocated)});
  }
  // Without NVIDIA's driver, or beside AMD's, the allocated GPUs may be another maker's.
  const bool is_complete = probe.trouble.empty() && numbers_fit &&
                           (!gpus.empty() || (inventory.problem_cause == "devices.none-visible" &&
                                              !inventory.driver_version.empty() && !path_exists("/dev/kfd")));
  // Slurm's number is a place in its own list, or that of the device file.
  const auto is_gone = [&](const std::string& entry) {
    const int number = to_int(entry).value_or(-1);
    return number >= std::ssize(gpus) && std::ranges::count(gpus, number, &plugin::Gpu::minor_number) == 0;
  };
  if (const auto gone = std::ranges::find_if(allocated, is_gone); is_complete && gone != allocated.end()) {
    faults.push_back({"hardware.gpu", fmt::format("Slurm allocated GPU {}, but the driver shows only {}",
                                                  *gone, gpus.size())});
  }
  return faults;
}

bool is_full(const char* folder) {
  constexpr unsigned long long least_free_bytes = 1U << 20U;
  struct statvfs space {};
  return statvfs(folder, &space) == 0 && space.f_blocks > 0 &&
         space.f_bavail * space.f_frsize < least_free_bytes;
}

}  // namespace

void log_for_admin(const std::string& text) {
  write_all(STDERR_FILENO, fmt::format("gpurun: {}\n", printable(text)));
  openlog("gpurun", 0, LOG_DAEMON);
  syslog(LOG_WARNING, "%s", printable(text).c_str());
}

bool check_node(const Policy& policy, const Environment& env) {
  const JobSpec hook{.env = env};
  std::vector<NodeFault> faults = gpu_faults(hook);
  if (is_full("/dev/shm")) faults.push_back({"memory.shm", "/dev/shm is full"});
  if (is_full("/tmp")) faults.push_back({"storage.full", "/tmp is full"});
  const std::string node = env.contains("SLURMD_NODENAME") ? env.at("SLURMD_NODENAME")
                                                           : host_name().substr(0, host_name().find('.'));
  for (const auto& [cause, text, is_doubtful] : faults) {
    const bool drains = !is_doubtful && !policy.observe &&
                        std::ranges::any_of(policy.drain, [&cause = cause](const YamlValue& pattern) {
                          return glob_matches(pattern.keyword(), cause);
                        });
    const std::string reason = printable(fmt::format("{}: {}", cause, text), 200);
    log_for_admin(fmt::format("{}{}: {}{}", drains ? "error: " : "warning: ", node, reason,
                              drains        ? "; draining the node"
                              : is_doubtful ? "; that alone drains no node"
                                            : "; the policy does not drain for it"));
    if (!drains) continue;
    // Slurm's own reason would be "Prolog error", and the user would see only a number.
    Strings problems{drain_node(node, "gpurun: " + reason)};
    if (to_int(hook.variable("SLURM_JOB_ID")))
      problems.push_back(
          comment_on_job(scontrol_job_id(hook), fmt::format("gpurun drained {}: {}", node, reason)));
    std::erase(problems, "");
    if (!problems.empty()) log_for_admin("warning: Slurm did not take the reason: " + problems[0]);
    return true;
  }
  return false;
}

}  // namespace gpurun
