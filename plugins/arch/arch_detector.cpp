#include "arch_detector.hpp"

#include <fmt/format.h>

#include <gpurun/fatbin.hpp>
#include <gpurun/procfs.hpp>

namespace gpurun::arch {
namespace {

using plugin::Fit;
using plugin::JobGpus;

struct Binary {
  std::string path;
  plugin::GpuCode code;
};

std::vector<Binary> binaries_among(const std::set<std::string>& files) {
  std::vector<Binary> binaries;
  for (const auto& path : files) {
    // The driver's own libraries hold helper kernels for a few architectures only.
    if (path.find("/libcuda.so") != std::string::npos || path.find("/libnvidia-") != std::string::npos)
      continue;
    try {
      if (auto code = plugin::read_gpu_code(path); !code.empty()) binaries.push_back({path, std::move(code)});
    } catch (const std::runtime_error&) {
      continue;  // Most of a command's words and mappings are no binaries.
    }
  }
  return binaries;
}

std::string spell_capability(int sm) { return fmt::format("{}.{}", sm / 10, sm % 10); }

bool is_on(plugin::Host& host, const std::string& variable) {
  return plugin::number_in(host.fact("env." + variable), 0) != 0;
}

/// A switch that keeps the driver from using the code that would run.
std::optional<plugin::Finding> jit_switch(plugin::Host& host, const Binary& binary, int sm, int driver_cuda) {
  const Fit fit = plugin::fit_of(binary.code, sm, driver_cuda);
  std::string variable;
  if (fit == Fit::through_ptx && is_on(host, "CUDA_DISABLE_PTX_JIT")) variable = "CUDA_DISABLE_PTX_JIT";
  if (fit == Fit::native && is_on(host, "CUDA_FORCE_PTX_JIT") &&
      !runs(plugin::fit_of({{}, binary.code.ptx}, sm, driver_cuda)))
    variable = "CUDA_FORCE_PTX_JIT";
  if (variable.empty()) return std::nullopt;
  return plugin::Finding{
      .cause = "arch.mismatch",
      .summary = fmt::format("{} keeps the driver from using the code that {} has for sm_{}", variable,
                             binary.path, sm),
      .advice = {"unset " + variable},
      .corrections = {
          {.id = "ptx-jit", .from = host.fact("env." + variable), .env = {{variable, std::nullopt}}}}};
}

/// PyTorch builds such an extension again, for the right GPUs, in a folder of its own: the old one stays.
bool offer_rebuild(plugin::Host& host, const JobGpus& job, const Binary& binary, plugin::Finding& finding) {
  const std::string chosen = host.fact("env.TORCH_EXTENSIONS_DIR");
  const bool in_jit_cache = binary.path.find("/torch_extensions/") != std::string::npos ||
                            (!chosen.empty() && binary.path.starts_with(chosen));
  const std::string cache = host.fact("env.XDG_CACHE_HOME").empty() ? host.fact("env.HOME") + "/.cache"
                                                                    : host.fact("env.XDG_CACHE_HOME");
  if (!in_jit_cache) return false;
  std::set<std::string> capabilities;
  for (const int device : job.reading.visible) capabilities.insert(spell_capability(job.gpu(device).sm));
  const plugin::Strings wanted(capabilities.begin(), capabilities.end());
  const std::string list = plugin::joined(wanted, ";");
  const std::string folder = fmt::format("{}/for-{}", chosen.empty() ? cache + "/torch_extensions" : chosen,
                                         plugin::joined(wanted, "-"));
  finding.advice = {fmt::format(
      "set TORCH_CUDA_ARCH_LIST='{}' and TORCH_EXTENSIONS_DIR={}, or delete the stale build", list, folder)};
  finding.corrections = {{.id = "rebuild-extensions",
                          .from = host.fact("env.TORCH_CUDA_ARCH_LIST"),
                          .to = list,
                          .env = {{"TORCH_CUDA_ARCH_LIST", list}, {"TORCH_EXTENSIONS_DIR", folder}}}};
  return true;
}

std::string what_to_install(const Binary& binary, int sm) {
  const std::string name = binary.path.substr(binary.path.rfind('/') + 1);
  const std::string cuda = sm >= 100  ? " (CUDA 12.8 or later)"
                           : sm >= 89 ? " (CUDA 11.8 or later)"
                           : sm < 75  ? " (CUDA 12.6 or earlier)"
                                      : "";
  const std::string build = fmt::format(" build with code for sm_{}{}", sm, cuda);
  if (name.starts_with("libtorch"))
    return fmt::format("install a PyTorch{}; no setting repairs a prebuilt wheel", build);
  if (name.starts_with("libnccl")) return "install an NCCL" + build;
  return fmt::format(
      "install a{}, or rebuild {} with -gencode arch=compute_{},code=sm_{} (TORCH_CUDA_ARCH_LIST={})", build,
      name, sm, sm, spell_capability(sm));
}

}  // namespace

ArchDetector::ArchDetector(plugin::Host& host) : host_(host) {
  if (host.is_live())
    host.watch("no kernel image is available|invalid device function|CUDA_ERROR_NO_BINARY_FOR_GPU");
}

void ArchDetector::on_event(const plugin::Event& event) {
  witnesses_.on_event(event);
  if (event.is_record("job")) job_pid_ = event.pid;
  if (event.kind == GPURUN_EVENT_LINE && job_pid_ > 0 && !std::exchange(looked_, true)) note_mapped_files();
  if (event.kind != GPURUN_EVENT_CAUSE) return;
  const bool about_ptx =
      event.field("cause") == "driver.mismatch" && event.text.find("PTX") != std::string::npos;
  if (event.field("cause") == "arch.mismatch" || about_ptx) explain(event);
}

/// For programs without the agent, as long as they outlive their error message.
void ArchDetector::note_mapped_files() {
  constexpr std::size_t most_processes = 32;
  std::vector<int> pids{job_pid_};
  for (std::size_t next = 0; next < std::min(pids.size(), most_processes); ++next) {
    for (const auto& row : plugin::split_at(plugin::process_file(pids[next], "maps"), '\n')) {
      if (row.find(" r-xp ") != std::string::npos && row.find('/') != std::string::npos)
        files_.insert(row.substr(row.find('/')));
    }
    for (const int child : plugin::children_of(pids[next])) pids.push_back(child);
  }
}

void ArchDetector::explain(const plugin::Event& cause) {
  const std::optional<plugin::RankView> view = witnesses_.view_of(cause, host_);
  if (!view) return;
  for (const auto& paths :
       {witnesses_.exception_of(cause).field("libraries"), host_.fact("launcher.files")}) {
    for (const auto& path : plugin::split_at(paths, '\n')) files_.insert(path);
  }
  const std::vector<Binary> binaries = binaries_among(files_);
  const JobGpus job(host_, *view);
  const int driver = job.inventory.driver_cuda;
  for (const int device : job.reading.visible) {
    const int sm = job.gpu(device).sm;
    std::vector<const Binary*> unfit;
    for (const Binary& binary : binaries) {
      if (sm != 0 && !runs(plugin::fit_of(binary.code, sm, driver))) unfit.push_back(&binary);
      if (const auto switched = jit_switch(host_, binary, sm, driver)) return host_.emit(*switched);
    }
    if (unfit.empty()) continue;
    // Frameworks also load libraries meant for other GPUs only, so their own core library is the surest
    // culprit.
    std::stable_partition(unfit.begin(), unfit.end(),
                          [](const Binary* binary) { return binary->path.ends_with("/libtorch_cuda.so"); });
    const Binary& culprit = *unfit[0];
    plugin::Finding finding{.cause = cause.field("cause"),
                            .summary = fmt::format("{} has no code for {}, which is sm_{}", culprit.path,
                                                   job.name_of(device), sm),
                            .advice = {what_to_install(culprit, sm)}};
    for (std::size_t i = 0; i < std::min<std::size_t>(unfit.size(), 3); ++i)
      finding.notes.push_back(fmt::format("{} has {}", unfit[i]->path, spell_targets(unfit[i]->code)));
    if (plugin::fit_of(culprit.code, sm, driver) == Fit::ptx_too_new) {
      finding.notes.push_back("its PTX would do, but is newer than this driver's CUDA " +
                              plugin::spell_cuda_version(driver));
      finding.advice.emplace_back("or have the driver upgraded");
    }
    const bool rebuilt = std::ranges::any_of(unfit, [&](const Binary* binary) {
      return !culprit.path.ends_with("/libtorch_cuda.so") && offer_rebuild(host_, job, *binary, finding);
    });
    if (!rebuilt)
      job.offer_other_gpus(finding, [&](const plugin::Gpu& gpu) {
        return runs(plugin::fit_of(culprit.code, gpu.sm, driver));
      });
    return host_.emit(finding);
  }
}

}  // namespace gpurun::arch
