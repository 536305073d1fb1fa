#include "sources/xid_watch.hpp"

#include <array>

#include "base/files.hpp"

namespace gpurun {

std::optional<Finding> finding_for_xid(int xid, const std::string& gpu) {
  const auto among = [xid](std::initializer_list<int> xids) { return std::ranges::count(xids, xid) > 0; };
  const std::string event = fmt::format("Xid {} on {}", xid, gpu);
  Finding finding{.evidence = {{"NVML", 0, event}}};
  if (among({13, 31, 94})) {
    finding.cause = xid == 94 ? "hardware.gpu" : "cuda.illegal-access";
    finding.role = Role::hint;
    finding.summary = fmt::format("{}: {}",
                                  xid == 94 ? "a contained ECC error ended this job only; the GPU can go on"
                                            : "one of the job's own kernels faulted, not the hardware",
                                  event);
    if (xid == 94) finding.advice = {"start the job again"};
    finding.explains = {"unknown", "process.crashed", "network.connection-lost", "hang.collective"};
  } else if (among({48, 62, 64, 74, 79, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158})) {
    finding.cause = "hardware.gpu";
    finding.summary = fmt::format("a GPU failed, and {}: {}",
                                  xid == 79 ? "its node needs a reboot" : "needs a reset", event);
    finding.explains = {"cuda.*", "devices.*", "nccl.transport", "unknown", "process.crashed", "user.error?"};
  } else {
    return std::nullopt;
  }
  return finding;
}

bool XidWatch::is_possible(const Environment& env) {
  const auto variable = [&](const std::string& name) { return env.contains(name) ? env.at(name) : ""; };
  if (env.contains("CUDA_VISIBLE_DEVICES") &&
      plugin::intended_entries(variable("CUDA_VISIBLE_DEVICES")).empty())
    return false;
  return path_exists("/dev/nvidiactl") ||
         std::ranges::any_of(split(variable("LD_LIBRARY_PATH"), ':'), [](const std::string& folder) {
           return path_exists(folder + "/libnvidia-ml.so.1");
         });
}

XidWatch::XidWatch(EventLoop& loop, const Environment& env, std::function<void(Finding)> on_finding)
    : watcher_({"probe", "--watch"}, env), on_finding_(std::move(on_finding)) {
  if (env.contains("CUDA_VISIBLE_DEVICES")) list_ = env.at("CUDA_VISIBLE_DEVICES");
  if (watcher_.output() >= 0) reading_ = loop.watch(watcher_.output(), [this] { drain(); });
}

std::vector<GpuRecord> XidWatch::gpus() const {
  std::vector<GpuRecord> records;
  for (const int device : plugin::read_as_cuda(list_, gpus_).visible) {
    const plugin::Gpu& gpu = gpus_[static_cast<std::size_t>(device)];
    records.push_back({device, gpu.name, gpu.uuid, gpu.fault});
  }
  return records;
}

void XidWatch::drain() {
  if (reading_ && !received_.read_from(watcher_.output())) reading_.reset();
  while (const auto line = received_.next()) {
    if (line->starts_with("gpu=")) gpus_.push_back({line->substr(4)});
    if (line->starts_with("name=") && !gpus_.empty()) gpus_.back().name = line->substr(5);
    if (line->starts_with("fault=") && !gpus_.empty()) gpus_.back().fault = line->substr(6);
    const Strings words = line->starts_with("xid=") ? split(line->substr(4), ' ') : Strings();
    if (words.size() != 2) continue;
    // Another job's GPU is none of our business. NVML's order is CUDA's wherever the GPUs are alike.
    for (const int device : plugin::read_as_cuda(list_, gpus_).visible) {
      if (gpus_[static_cast<std::size_t>(device)].uuid != words[1]) continue;
      auto finding =
          finding_for_xid(to_int(words[0]).value_or(0), fmt::format("GPU {} ({})", device, words[1]));
      if (!finding) continue;
      // The job's own faults, and the Xid that follows any kill, say nothing against the GPU.
      if (finding->role == Role::error) gpus_[static_cast<std::size_t>(device)].fault = "Xid " + words[0];
      on_finding_(std::move(*finding));
    }
  }
}

}  // namespace gpurun
