#pragma once

#include <ctime>
#include <map>
#include <string>

#include "detect/detection.hpp"

namespace gpurun {

/// Text that never passes through the relay: NCCL's warnings, and ranks' output that goes to files.
class SideLogs {
 public:
  SideLogs(Detection& detection, const JobState& state, std::string scratch_folder);

  /// Reads what NCCL has added to its files.
  void read_nccl_logs();
  /// For a failed attempt: reads the ends of the files that ranks wrote to.
  void read_rank_files();

 private:
  struct Tail {
    int stream;
    long offset;
  };
  void read_from(const std::string& path, Tail& tail);

  Detection& detection_;
  const JobState& state_;
  std::string scratch_folder_;
  timespec started_{};
  std::map<std::string, Tail> nccl_logs_;
};

/// Removes the logs of processes that have ended, and of these, which start again.
void remove_nccl_logs(const std::string& scratch_folder, const std::set<pid_t>& restarted);

}  // namespace gpurun
