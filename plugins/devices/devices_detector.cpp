#include "devices_detector.hpp"

#include <fmt/format.h>

#include <gpurun/procfs.hpp>

namespace gpurun::devices {
namespace {

using plugin::Event;
using plugin::Finding;
using plugin::JobGpus;
using Explanation = std::optional<Finding>;

std::string count_of(std::size_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string numbering(const JobGpus& job) {
  plugin::Strings pairs;
  for (const int device : job.reading.visible)
    pairs.push_back(fmt::format("cuda:{} is GPU {}", pairs.size(), device));
  return "cuda:N counts from 0 inside CUDA_VISIBLE_DEVICES: " +
         (pairs.empty() ? "here it shows none" : plugin::joined(pairs, ", "));
}

Explanation script_changed_list(const JobGpus& job, const Event& record) {
  const std::string own = record.field("visible_devices");
  if (!record.fields.contains("visible_devices") || own == job.list) return std::nullopt;
  const std::string place = record.field("visible_devices_at");
  const std::string at = place.empty() ? "" : " at " + place;
  const plugin::ListReading reading = plugin::read_as_cuda(own, job.inventory.gpus);
  plugin::Strings expected;
  for (const int device : reading.visible) expected.push_back(job.gpu(device).uuid);
  Finding finding{.cause = "devices.bad-list", .frame = place};
  if (!record.field("driver_devices").empty() &&
      record.field("driver_devices") != plugin::joined(expected, ",")) {
    finding.summary = fmt::format(
        "the script sets CUDA_VISIBLE_DEVICES={} after CUDA has started, so it has no effect", own);
    finding.advice = {fmt::format(
        "set the variable before the job starts, or move the assignment{} above the first use of CUDA", at)};
  } else if (job.list) {
    finding.summary = fmt::format(
        "the script overwrites CUDA_VISIBLE_DEVICES={}, which the job was given, with {}", *job.list, own);
    finding.advice = {
        fmt::format("remove the assignment{}, and choose among the job's GPUs with cuda:0, cuda:1, …", at)};
  } else if (!reading.flaw.empty()) {
    finding.summary = fmt::format("the script sets CUDA_VISIBLE_DEVICES={}, but {}", own, reading.flaw);
    finding.advice = {fmt::format("correct the list{}; the driver shows {}, numbered from 0", at,
                                  count_of(job.inventory.gpus.size(), "GPU"))};
  } else {
    return std::nullopt;
  }
  return finding;
}

Explanation bad_list(const JobGpus& job) {
  if (job.inventory.gpus.empty() || job.reading.flaw.empty() || job.list.value_or("").starts_with("MIG-"))
    return std::nullopt;
  Finding finding{.cause = "devices.bad-list",
                  .summary = fmt::format("CUDA_VISIBLE_DEVICES={} shows {}: {}", job.list.value_or(""),
                                         count_of(job.reading.visible.size(), "GPU"), job.reading.flaw)};
  finding.corrections = job.remap_to(job.granted, "device-list");
  finding.notes = {
      fmt::format("the driver shows {} here; inside a container or a Slurm cgroup they are numbered from 0, "
                  "whatever the host calls them",
                  count_of(job.inventory.gpus.size(), "GPU"))};
  if (!finding.corrections.empty())
    finding.advice = {"set CUDA_VISIBLE_DEVICES=" + finding.corrections[0].to};
  if (!job.is_list_ours && !job.granted.empty())
    finding.advice = {fmt::format("the job's own script or launcher sets this list; make it {} there",
                                  plugin::spell_list(job.granted, job.list, job.inventory.gpus))};
  return finding;
}

/// The number in the last `cuda:N`, `set_device(N)` or `ordinal N` of the failing rank's traceback.
int requested_device(const Event& cause, const Event& record) {
  const std::string text = record.field("text") + cause.text;
  for (const std::string marker : {"cuda:", "set_device(", ".cuda(", "ordinal ", "device "}) {
    for (auto at = text.rfind(marker); at != std::string::npos && at > 0; at = text.rfind(marker, at - 1)) {
      if (std::isdigit(text[at + marker.size()]) != 0) return std::atoi(&text[at + marker.size()]);
    }
  }
  return record.integer("set_device");
}

Explanation physical_number(const JobGpus& job, int requested, const Event& cause) {
  const plugin::Devices& visible = job.reading.visible;
  const auto logical = std::ranges::find(visible, requested) - visible.begin();
  // With too many ranks, the number is a local rank that only happens to be in the list.
  if (requested < static_cast<int>(visible.size()) || logical == std::ssize(visible) ||
      job.ranks > std::ssize(visible))
    return std::nullopt;
  const std::string meant = "cuda:" + std::to_string(logical);
  return Finding{
      .cause = "devices.invalid-ordinal",
      .summary = fmt::format("{} is a physical GPU number; in this job that GPU is {}", requested, meant),
      .notes = {numbering(job)},
      .advice = {fmt::format("use {} in place of cuda:{}{}", meant, requested,
                             cause.field("frame").empty() ? "" : " at " + cause.field("frame"))}};
}

Explanation own_gpus_count_from_zero(const JobGpus& job) {
  if (!job.is_private || job.reading.visible.empty()) return std::nullopt;
  const std::size_t count = job.reading.visible.size();
  return Finding{
      .cause = "devices.invalid-ordinal",
      .summary = count == 1 ? "each rank sees only its own GPU, as cuda:0"
                            : fmt::format("each rank sees only its own {} GPUs, from cuda:0", count),
      .advice = {
          "use cuda:0 in place of the local rank, or show every rank all of the host's GPUs: in Slurm, "
          "--gpus-per-node in place of --gpus-per-task"}};
}

/// Only with a fault is it sure to be why the job lacks a GPU.
Explanation lost_gpu(const JobGpus& job) {
  for (const plugin::Gpu& gpu : job.inventory.missing_from_cuda()) {
    if (!gpu.fault.empty())
      return Finding{.cause = "hardware.gpu",
                     .summary = plugin::describe_missing(gpu),
                     .advice = {"run on another node, and tell the cluster's admins about " + gpu.uuid}};
  }
  return std::nullopt;
}

Explanation too_many_ranks(const JobGpus& job, const std::string& cause) {
  const std::size_t count = job.reading.visible.size();
  if (count == 0 || job.ranks <= static_cast<int>(count)) return std::nullopt;
  return Finding{
      .cause = cause,
      .summary = fmt::format("{} ranks on this host, but only {}", job.ranks, count_of(count, "GPU")),
      .notes = {numbering(job)},
      .advice = {fmt::format("start {} per host, or ask for {} GPUs", count_of(count, "rank"), job.ranks)},
      .corrections = {{.id = "fewer-ranks",
                       .risk = GPURUN_CLASS_CHANGES_RESULTS,
                       .from = std::to_string(job.ranks),
                       .to = std::to_string(count),
                       .description = fmt::format("{} in place of {}", count_of(count, "rank"), job.ranks)}}};
}

Explanation unusable_gpu(const JobGpus& job, const std::string& cause) {
  const bool blames_warnings =
      cause == "hardware.gpu" &&
      std::ranges::all_of(job.reading.visible, [&](int device) { return job.gpu(device).fault.empty(); });
  const auto is_suspect = [&](const plugin::Gpu& gpu) { return blames_warnings && !gpu.warning.empty(); };
  for (const int device : job.reading.visible) {
    const plugin::Gpu& gpu = job.gpu(device);
    Finding finding{.cause = gpu.fault.empty() && !is_suspect(gpu) ? "devices.busy" : "hardware.gpu"};
    if (!gpu.fault.empty()) {
      finding.summary = fmt::format("{} is faulty: {}", job.name_of(device), gpu.fault);
      finding.advice = {"tell the cluster's admins about " + gpu.uuid};
    } else if (is_suspect(gpu)) {
      finding.notes = {fmt::format("{} has had {}", job.name_of(device), gpu.warning)};
    } else if (gpu.is_busy() && cause == "devices.busy") {
      const int holder = gpu.holders.empty() ? 0 : gpu.holders[0];
      finding.summary =
          job.name_of(device) + (gpu.prohibited ? " is closed to compute work"
                                                : " is in exclusive mode, and held by " +
                                                      (job.is_elsewhere ? fmt::format("pid {}", holder)
                                                                        : plugin::describe_process(holder)));
      finding.advice = {"wait until that GPU is free; gpurun leaves its holder alone"};
    } else {
      continue;
    }
    job.offer_other_gpus(finding, [&](const plugin::Gpu& other) { return !is_suspect(other); });
    return finding;
  }
  return std::nullopt;
}

Explanation explain(const Event& cause, const JobGpus& job, const Event& record) {
  const std::string id = cause.field("cause");
  if (job.inventory.gpus.empty() || !job.inventory.cuda_works) {
    if (job.inventory.problem.empty()) return std::nullopt;
    const bool tells_more = id == "devices.none-visible" && job.inventory.problem_cause != "unknown";
    return Finding{.cause = tells_more ? job.inventory.problem_cause : id,
                   .summary = tells_more && job.inventory.problem_cause != id ? job.inventory.problem : "",
                   .notes = {"the GPU probe: " + job.inventory.problem}};
  }
  // A CPU build fails the same way whatever the list says.
  if (cause.text.find("not compiled with CUDA") != std::string::npos) return std::nullopt;
  const bool script_chose =
      record.fields.contains("visible_devices") && record.field("visible_devices") != job.list;
  if (auto changed = id == "hardware.gpu" ? std::nullopt : script_changed_list(job, record);
      changed || script_chose)
    return changed;
  if (id == "devices.busy" || id == "hardware.gpu") {
    if (auto unusable = unusable_gpu(job, id); unusable || id == "hardware.gpu") return unusable;
  }
  const bool is_short =
      job.ranks > std::ssize(job.reading.visible) || job.reading.flaw.starts_with("there is no");
  if (auto lost = is_short ? lost_gpu(job) : std::nullopt) return lost;
  if (auto flawed = bad_list(job)) return flawed;
  if (auto own = id == "devices.invalid-ordinal" ? own_gpus_count_from_zero(job) : std::nullopt) return own;
  if (auto physical = id == "devices.invalid-ordinal"
                          ? physical_number(job, requested_device(cause, record), cause)
                          : std::nullopt)
    return physical;
  if (auto crowded = too_many_ranks(job, id == "devices.busy" ? "devices.duplicate" : id)) return crowded;
  if (job.is_private) return Finding{.cause = id, .notes = {numbering(job)}};
  if (id == "devices.duplicate" || (id == "devices.busy" && job.ranks > 1)) {
    return Finding{
        .cause = "devices.duplicate",
        .summary = fmt::format("two ranks use one GPU, though there are {} for {}",
                               count_of(job.reading.visible.size(), "GPU"), count_of(job.ranks, "rank"))};
  }
  return Finding{.cause = id, .notes = {numbering(job)}};
}

/// Whether the backend that failed is NCCL, and this PyTorch has it.
bool is_about_present_nccl(const Event& cause, const Event& init) {
  const auto names_nccl = [](const std::string& text) {
    return text.find("nccl") != std::string::npos || text.find("NCCL") != std::string::npos;
  };
  return names_nccl(init.field("backends")) && names_nccl(init.field("backend") + cause.text);
}

}  // namespace

void DevicesDetector::on_event(const Event& event) {
  witnesses_.on_event(event);
  if (event.is_record("init")) init_ = event;
  if (event.kind != GPURUN_EVENT_CAUSE) return;
  const std::optional<plugin::RankView> view = witnesses_.view_of(event, host_);
  if (!view) return;
  const std::string id = event.field("cause");
  if (id.starts_with("devices.") || id == "hardware.gpu") {
    if (const auto finding = explain(event, JobGpus(host_, *view), witnesses_.exception_of(event)))
      host_.emit(*finding);
  } else if (id == "backend.unavailable" && is_about_present_nccl(event, init_) &&
             (view->probed || host_.fact("gpu.granted") == "1")) {
    // NCCL found no GPU, and a bad list is the likeliest reason.
    if (const auto finding = bad_list(JobGpus(host_, *view))) host_.emit(*finding);
  }
}

}  // namespace gpurun::devices
