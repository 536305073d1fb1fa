#pragma once

#include <optional>
#include <string>

#include "model/job_spec.hpp"

namespace gpurun {

/// The PyTorch that a command would import, found from the files alone: importing it takes seconds.
struct TorchInstall {
  std::string version;
  /// 12040 for 12.4; 0 for a build without CUDA.
  int cuda = 0;
  /// Empty if not found.
  std::string cuda_library;
  std::string nccl_library;
};

std::optional<TorchInstall> find_torch(const JobSpec& job);

/// The files that a command's words name, programs on PATH included.
std::vector<std::string> files_in_command(const JobSpec& job);

}  // namespace gpurun
