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
  const bool numbers_fit = std::ranges::none_of(inventory.gpus, &plugin::Gpu::mig);
  for (std::size_t index = 0; index < inventory.gpus.size(); ++index) {
    const plugin::Gpu& gpu = inventory.gpus[index];
    const bool is_ours =
        allocated.empty() || !numbers_fit || std::ranges::count(allocated, fmt::to_string(index)) > 0;
    const std::string text = gpu.fault.empty() ? gpu.warning : gpu.fault;
    if (is_ours && !text.empty())
      faults.push_back(
          {"hardware.gpu", fmt::format("GPU {} ({}): {}", index, gpu.uuid, text), gpu.fault.empty()});
  }
  if (probe.trouble.empty() && !inventory.gpus.empty() && numbers_fit &&
      allocated.size() > inventory.gpus.size()) {
    faults.push_back({"hardware.gpu", fmt::format("Slurm allocated {} GPUs, but the driver shows {}",
                                                  allocated.size(), inventory.gpus.size())});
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
