#pragma once

#include <gpurun/device_list.hpp>

#include "detect/rule_pack.hpp"
#include "state/job_state.hpp"

namespace gpurun {

/// An event that the driver has reported, for whichever job.
struct Xid {
  int number = 0;
  std::string gpu;
  /// The MIG instance that it is confined to, or -1.
  int instance = -1;
  /// What the driver asks for after it; 0 for nothing.
  int recovery_action = 0;
};

/// By the rules of xid.yaml: a hardware fault, a hint at the job's own, or nothing for an Xid that is only
/// news.
std::optional<Finding> finding_for(const Xid& xid, int device, const std::vector<Rule>& table);

/// What this host's ranks have said of their GPUs. A launcher sees more of them than its ranks, and is left
/// out.
std::vector<seen::GpuUse> gpu_uses(const JobState& state);

/// `maybe` is for a process that sees every GPU of the host, and has not said which it uses.
enum class Claim { no, maybe, yes };

/// Whether the Xid arose on a GPU, or MIG instance, that one of these processes works with.
Claim claim_on(const Xid& xid, const std::vector<seen::GpuUse>& uses, const std::vector<plugin::Gpu>& gpus);

}  // namespace gpurun
