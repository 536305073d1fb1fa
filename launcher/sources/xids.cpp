#include "sources/xids.hpp"

#include <algorithm>

namespace gpurun {
namespace {

/// CUDA gives the bare UUID for a GPU and an instance alike. A list may shorten it.
bool names(std::string_view entry, std::string_view uuid) {
  constexpr std::size_t prefix = 4;
  return entry.size() > prefix && uuid.size() > prefix &&
         uuid.substr(prefix).starts_with(entry.substr(prefix));
}

bool is_about(const Xid& xid, const plugin::Gpu& gpu, const std::string& entry) {
  if (names(entry, gpu.uuid)) return true;
  // Before driver 470, an instance was MIG-GPU-uuid/instance/compute instance.
  if (entry.starts_with(fmt::format("MIG-{}/", gpu.uuid)))
    return xid.instance < 0 || entry.starts_with(fmt::format("MIG-{}/{}/", gpu.uuid, xid.instance));
  return std::ranges::any_of(gpu.instances, [&](const auto& instance) {
    return (xid.instance < 0 || instance.first == xid.instance) && names(entry, instance.second);
  });
}

Claim claim_of(const seen::GpuUse& use, const Xid& xid, const std::vector<plugin::Gpu>& gpus) {
  const auto gpu = std::ranges::find(gpus, xid.gpu, &plugin::Gpu::uuid);
  if (gpu == gpus.end()) return Claim::no;
  const auto any_is_about = [&](const Strings& entries) {
    return std::ranges::any_of(entries, [&](const std::string& entry) { return is_about(xid, *gpu, entry); });
  };
  if (!use.contexts.empty()) return any_is_about(use.contexts) ? Claim::yes : Claim::no;
  if (use.list.value_or("").starts_with("MIG-"))
    return any_is_about(split(use.list.value_or(""), ',')) ? Claim::yes : Claim::no;
  // NVML's order is CUDA's wherever the GPUs are alike.
  if (std::ranges::count(plugin::read_as_cuda(use.list, gpus).visible, gpu - gpus.begin()) == 0)
    return Claim::no;
  if (xid.instance < 0) return use.list ? Claim::yes : Claim::maybe;
  // Of the instances that a process may use, CUDA picks one, so only a single one is sure to be its own.
  return gpu->instances.size() == 1 && gpu->instances.contains(xid.instance) ? Claim::maybe : Claim::no;
}

}  // namespace

std::optional<Finding> finding_for(const Xid& xid, int device, const std::vector<Rule>& table) {
  // As the driver words it in the kernel's log.
  const std::string line = fmt::format("NVRM: Xid (GPU {}, {}): {}, recovery action to 0x{:x}", device,
                                       xid.gpu, xid.number, xid.recovery_action);
  const auto rule = std::ranges::find_if(
      table, [&](const Rule& one) { return one.match.find(line) && !one.rules_out(line); });
  if (rule == table.end()) return std::nullopt;
  Finding finding = rule->to_finding(line, {});
  finding.evidence = {{"NVML", 0, fmt::format("Xid {} on GPU {} ({})", xid.number, device, xid.gpu)}};
  if (finding.explains.empty()) {
    // The GPU is sound, and the job's own error, if it prints one, says more.
    finding.role = Role::hint;
    finding.explains = {"unknown", "process.crashed", "network.connection-lost", "hang.collective"};
  } else {
    finding.explains.insert(finding.explains.end(),
                            {"cuda.*", "devices.*", "process.crashed", "user.error?"});
  }
  return finding;
}

std::vector<seen::GpuUse> gpu_uses(const JobState& state) {
  std::set<pid_t> launchers;
  for (const auto& [id, process] : state.processes) {
    if (id.host.empty() && process.gpus) launchers.insert(process.hello.parent);
  }
  std::vector<seen::GpuUse> uses;
  for (const auto& [id, process] : state.processes) {
    if (!id.host.empty() || !process.gpus) continue;
    const bool is_launcher = !process.called && (process.is_torchrun || launchers.contains(id.pid));
    if (!is_launcher || !process.gpus->contexts.empty()) uses.push_back(*process.gpus);
  }
  return uses;
}

Claim claim_on(const Xid& xid, const std::vector<seen::GpuUse>& uses, const std::vector<plugin::Gpu>& gpus) {
  Claim strongest = Claim::no;
  for (const seen::GpuUse& use : uses) strongest = std::max(strongest, claim_of(use, xid, gpus));
  return strongest;
}

}  // namespace gpurun
