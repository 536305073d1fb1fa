#include "gpu/torch_install.hpp"

#include <filesystem>

#include "base/files.hpp"
#include "process/spawn.hpp"

namespace gpurun {
namespace {

/// `cuda: Optional[str] = '12.4'`
std::string assigned_text(const std::string& source, const std::string& name) {
  for (const auto& line : split(source, '\n')) {
    const auto quote = line.find_first_of("'\"");
    if ((line.starts_with(name + " ") || line.starts_with(name + ":")) && quote != std::string::npos) {
      return line.substr(quote + 1, line.find_first_of("'\"", quote + 1) - quote - 1);
    }
  }
  return {};
}

std::string first_existing(const Strings& paths) {
  for (const auto& path : paths) {
    if (path_exists(path)) return path;
  }
  return {};
}

std::optional<TorchInstall> torch_in(const std::string& packages, const std::string& prefix) {
  const auto source = read_file(packages + "/torch/version.py");
  if (!source) return std::nullopt;
  const Strings cuda = split(assigned_text(*source, "cuda"), '.');
  return TorchInstall{
      assigned_text(*source, "__version__"),
      cuda.size() < 2 ? 0 : to_int(cuda[0]).value_or(0) * 1000 + to_int(cuda[1]).value_or(0) * 10,
      first_existing({packages + "/torch/lib/libtorch_cuda.so", prefix + "/lib/libtorch_cuda.so"}),
      first_existing({packages + "/nvidia/nccl/lib/libnccl.so.2", prefix + "/lib/libnccl.so.2"})};
}

}  // namespace

Strings files_in_command(const JobSpec& job) {
  Strings files;
  for (const auto& argument : job.command) {
    // The text of a `sh -c` names files too.
    for (const auto& word : path_exists(argument) ? Strings{argument} : split(argument, ' ')) {
      std::error_code ignored;
      const std::string path = path_exists(word) ? word : find_program(word, job.env).value_or("");
      if (std::filesystem::is_regular_file(path, ignored)) files.push_back(path);
    }
  }
  return files;
}

std::optional<TorchInstall> find_torch(const JobSpec& job) {
  Strings programs;
  for (const auto& file : files_in_command(job)) {
    const std::string_view name = base_name(file);
    if (name.starts_with("python") || name == "torchrun" || name == "accelerate" || name == "deepspeed")
      programs.push_back(file);
    if (name.ends_with(".py") || name.ends_with(".sh"))
      programs.push_back(find_program("python3", job.env).value_or(""));
  }
  if (programs.empty()) return std::nullopt;
  const std::string prefix = std::filesystem::absolute(programs[0]).parent_path().parent_path();
  Strings folders = split(job.variable("PYTHONPATH"), ':');
  for (const auto& root :
       {prefix + "/lib", prefix + "/lib64", prefix + "/local/lib", job.variable("HOME") + "/.local/lib"}) {
    for (const auto& folder : list_folder(root)) {
      if (base_name(folder).starts_with("python3"))
        folders.insert(folders.end(), {folder + "/site-packages", folder + "/dist-packages"});
    }
  }
  for (const auto& folder : folders) {
    if (auto torch = torch_in(folder, prefix)) return torch;
  }
  return std::nullopt;
}

}  // namespace gpurun
