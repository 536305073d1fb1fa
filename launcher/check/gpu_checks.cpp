#include <gpurun/device_list.hpp>
#include <gpurun/fatbin.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "check/checklist.hpp"
#include "gpu/probe.hpp"
#include "gpu/torch_install.hpp"
#include "launchers/launch.hpp"

namespace gpurun {
namespace {

using plugin::Gpu;

plugin::GpuCode code_in(const std::string& path) {
  try {
    return plugin::read_gpu_code(path);
  } catch (const std::runtime_error&) {
    return {};  // Most of a command's words are no binaries.
  }
}

/// The evidence is the job's own files: a script that names CUDA or NCCL, or a binary with GPU code.
bool uses_gpu(const JobSpec& job, const std::optional<TorchInstall>& torch) {
  const bool has_cpu_torch = torch && torch->cuda == 0;
  return std::ranges::any_of(files_in_command(job), [&](const std::string& path) {
    const std::string start = to_lower(read_file(path).value_or(""));
    if (contains(start, "libcuda")) return true;
    if (start.starts_with("\177elf")) return !code_in(path).empty();
    return !has_cpu_torch && (contains(start, "cuda") || contains(start, "nccl"));
  });
}

std::string describe_gpu(const Gpu& gpu, const plugin::Devices& visible, int device) {
  const auto logical = std::ranges::find(visible, device) - visible.begin();
  Strings parts{logical == std::ssize(visible) ? "hidden" : fmt::format("cuda:{}", logical), gpu.name};
  if (gpu.sm != 0) parts.push_back(fmt::format("sm_{}", gpu.sm));
  if (gpu.memory_mib != 0) parts.push_back(fmt::format("{} MiB", gpu.memory_mib));
  if (gpu.exclusive || gpu.prohibited) parts.emplace_back(gpu.exclusive ? "exclusive" : "prohibited");
  if (gpu.mig) parts.emplace_back("MIG");
  for (const int pid : gpu.holders) parts.push_back(fmt::format("pid {}", pid));
  parts.push_back(gpu.uuid);
  return join(parts, "  ");
}

class GpuChecks {
 public:
  GpuChecks(const JobSpec& job, Checklist& list, bool needs_gpu)
      : job_(job),
        list_(list),
        needs_gpu_(needs_gpu),
        inventory_(plugin::Inventory::parse(probe_gpus(job.env))),
        device_list_(job.env.contains("CUDA_VISIBLE_DEVICES")
                         ? plugin::DeviceList(job.variable("CUDA_VISIBLE_DEVICES"))
                         : std::nullopt),
        reading_(plugin::read_as_cuda(device_list_, inventory_.gpus)) {}

  void check_driver() {
    const bool has_driver = inventory_.driver_cuda != 0 || !inventory_.driver_version.empty();
    list_.row("driver", has_driver ? fmt::format("{} (CUDA {})", inventory_.driver_version,
                                                 plugin::spell_cuda_version(inventory_.driver_cuda))
                                   : inventory_.problem);
    if (const auto release = jetson_release()) list_.row("Jetson", *release);
    if (!inventory_.nccl_version.empty()) list_.row("system NCCL", inventory_.nccl_version);
    const std::string& cause = inventory_.problem_cause;
    if (cause.empty() || (cause == "devices.none-visible" && !needs_gpu_)) return;
    // With no command, a sick driver is what was asked about; a stub only means that there is none.
    const bool is_sick = job_.command.empty() && !contains(inventory_.problem, "stub");
    list_.flag(cause != "unknown" && (needs_gpu_ || is_sick), cause, inventory_.problem);
  }

  void check_devices() {
    for (int device = 0; device < std::ssize(inventory_.gpus); ++device) {
      const Gpu& gpu = gpu_at(device);
      list_.row(fmt::format("GPU {}", device), describe_gpu(gpu, reading_.visible, device));
      if (std::ranges::count(reading_.visible, device) == 0) continue;
      if (!gpu.fault.empty())
        list_.flag(needs_gpu_ || job_.command.empty(), "hardware.gpu",
                   fmt::format("GPU {} is faulty: {}", device, gpu.fault));
      if (gpu.fault.empty() && !gpu.warning.empty())
        list_.flag(
            false, "hardware.gpu", fmt::format("GPU {} has had {}", device, gpu.warning),
            {"the driver asks for no reset, so the GPU can go on; tell the admins if the count grows"});
      if (gpu.is_busy())
        list_.flag(needs_gpu_, "devices.busy",
                   fmt::format("GPU {}{}", device,
                               gpu.prohibited ? " is closed to compute work"
                                              : fmt::format(" is in exclusive mode, and held by pid {}",
                                                            gpu.holders[0])));
    }
    for (const Gpu& gpu : inventory_.missing_from_cuda())
      list_.flag(!gpu.fault.empty() && job_.command.empty(), "hardware.gpu", plugin::describe_missing(gpu));
    list_.row("device list",
              device_list_ ? fmt::format("CUDA_VISIBLE_DEVICES={}", *device_list_) : "unset: all GPUs");
    if (inventory_.gpus.empty() || device_list_.value_or("").starts_with("MIG-")) return;
    const auto variable = [&](const std::string& name) { return job_.variable(name); };
    const auto meant = plugin::granted_devices(device_list_, inventory_.gpus,
                                               plugin::confinement(inventory_.gpus, variable));
    if (!reading_.flaw.empty()) {
      list_.flag(needs_gpu_ || job_.command.empty(), "devices.bad-list",
                 fmt::format("CUDA_VISIBLE_DEVICES shows {} of the GPUs: {}", reading_.visible.size(),
                             reading_.flaw),
                 meant.empty() ? Strings()
                               : Strings{"set CUDA_VISIBLE_DEVICES=" +
                                         plugin::spell_list(meant, device_list_, inventory_.gpus)});
    } else if (reading_.visible.empty() && needs_gpu_) {
      list_.flag(true, "devices.none-visible", "CUDA_VISIBLE_DEVICES hides every GPU");
    }
  }

  void check_ranks(const Launch& launch) {
    // Without a driver, as on a login node, the list is all there is to count.
    const auto listed = plugin::intended_entries(device_list_.value_or("")).size();
    const auto count = static_cast<int>(inventory_.gpus.empty() ? listed : reading_.visible.size());
    if (launch.ranks == 0) return;
    list_.row("ranks",
              fmt::format("{} on this host, with {}{}", launch.ranks, count, count == 1 ? " GPU" : " GPUs"));
    if (count > 0 && launch.ranks > count)
      list_.flag(needs_gpu_, "devices.invalid-ordinal",
                 fmt::format("{} ranks, but only {}{}", launch.ranks, count, count == 1 ? " GPU" : " GPUs"));
  }

  void check_torch(const TorchInstall& torch) {
    list_.row("PyTorch",
              fmt::format("{}{}", torch.version,
                          torch.cuda == 0 ? ", without CUDA"
                                          : ", for CUDA " + plugin::spell_cuda_version(torch.cuda)));
    if (torch.cuda == 0 && !needs_gpu_ && !reading_.visible.empty())
      list_.flag(false, "devices.none-visible", "this PyTorch has no CUDA, so the job can't use its GPUs",
                 {"install the CUDA build of PyTorch"});
    // Within a major version, a newer runtime runs on an older driver.
    if (inventory_.driver_cuda != 0 && torch.cuda / 1000 > inventory_.driver_cuda / 1000) {
      list_.flag(needs_gpu_, "driver.mismatch",
                 fmt::format("PyTorch is built for CUDA {}, but the driver runs only {}",
                             plugin::spell_cuda_version(torch.cuda),
                             plugin::spell_cuda_version(inventory_.driver_cuda)));
    }
    for (const auto& library : {torch.cuda_library, torch.nccl_library}) check_code(library);
  }

  void check_code(const std::string& path) {
    const plugin::GpuCode code = code_in(path);
    if (code.empty()) return;
    list_.row(fmt::to_string(base_name(path)), plugin::spell_targets(code));
    for (const int device : reading_.visible) {
      const int sm = gpu_at(device).sm;
      if (sm == 0 || runs(plugin::fit_of(code, sm, inventory_.driver_cuda))) continue;
      return list_.flag(needs_gpu_, "arch.mismatch",
                        fmt::format("{} has no code for GPU {}, which is sm_{}", path, device, sm));
    }
  }

 private:
  [[nodiscard]] const Gpu& gpu_at(int device) const {
    return inventory_.gpus[static_cast<std::size_t>(device)];
  }

  const JobSpec& job_;
  Checklist& list_;
  bool needs_gpu_;
  plugin::Inventory inventory_;
  plugin::DeviceList device_list_;
  plugin::ListReading reading_;
};

}  // namespace

void check_gpus(const JobSpec& job, Checklist& list, bool& needs_gpu) {
  const auto torch = find_torch(job);
  const Launch launch = job.command.empty() ? Launch() : describe_launch(job);
  // srun's tasks run on other nodes, with other GPUs.
  needs_gpu = needs_gpu || (!launch.launcher.uses_daemons && uses_gpu(job, torch));
  GpuChecks checks(job, list, needs_gpu);
  checks.check_driver();
  checks.check_devices();
  checks.check_ranks(launch);
  if (torch) checks.check_torch(*torch);
  for (const auto& file : files_in_command(job)) checks.check_code(file);
  if (!job.command.empty()) list.row("job", needs_gpu ? "uses CUDA" : "shows no use of a GPU on this host");
}

void check_all_reduce(const JobSpec& job, Checklist& list) {
  constexpr Seconds time_limit = 120;
  Environment env = job.env;
  env["NCCL_DEBUG"] = "WARN";
  env.erase("NCCL_DEBUG_FILE");
  if (const auto torch = find_torch(job); torch && !torch->nccl_library.empty()) {
    env["LD_LIBRARY_PATH"] =
        fmt::format("{}:{}", torch->nccl_library.substr(0, torch->nccl_library.rfind('/')),
                    job.variable("LD_LIBRARY_PATH"));
  }
  std::string text;
  const HelperProcess::End end = HelperProcess({"nccl-check"}, env).collect(time_limit, text);
  if (end == HelperProcess::End::missing)
    throw UserError("this gpurun was built without nvcc and NCCL's header, so it has no --nccl");
  Fields said;
  std::vector<Evidence> warnings;
  for (const auto& line : split(text, '\n')) {
    said[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);
    if (contains(line, "NCCL WARN")) warnings.push_back({"NCCL", 0, printable(line)});
  }
  list.row("all-reduce", said.contains("passed") ? said["passed"] : "failed in " + said["step"]);
  if (said.contains("passed")) return;
  const std::string failure = said.contains("failure")             ? said["failure"]
                              : end == HelperProcess::End::crashed ? "process.crashed the test crashed"
                                                                   : "nccl.transport the test hung";
  list.flag(true, failure.substr(0, failure.find(' ')),
            fmt::format("{}{}{}", failure.substr(failure.find(' ') + 1), said["step"].empty() ? "" : ", in ",
                        said["step"]));
  list.findings.back().evidence = std::move(warnings);
}

}  // namespace gpurun
