#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpurun {

/// A process as /proc shows it.
struct ProcessInfo {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
  /// It was forked, and still runs its parent's program.
  bool is_fork = false;
  char state = '?';
  std::string name;
  /// Seconds from boot to the start of the process.
  double started = 0;
  std::uint64_t ignored_signals = 0;
  std::uint64_t caught_signals = 0;

  [[nodiscard]] bool catches(int signal) const { return (caught_signals >> (signal - 1) & 1U) != 0; }
  [[nodiscard]] bool ignores(int signal) const { return (ignored_signals >> (signal - 1) & 1U) != 0; }
};

std::optional<ProcessInfo> read_process(pid_t pid);
/// Every process below `root` that still runs, parents first.
std::vector<ProcessInfo> descendants_of(pid_t root);
std::vector<pid_t> pids_of(const std::vector<ProcessInfo>& processes);
/// The variables that the process was started with.
std::map<std::string, std::string> initial_environment(pid_t pid);
/// Where a link such as "exe" or "fd/1" leads; empty if that can't be read.
std::string process_link(pid_t pid, const std::string& name);
/// The present on the clock of `ProcessInfo::started`.
double seconds_since_boot();

}  // namespace gpurun
