#include "process/proc.hpp"

#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <filesystem>

#include "base/files.hpp"

namespace gpurun {

std::optional<ProcessInfo> read_process(pid_t pid) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  // The name may hold spaces and parentheses of its own.
  const auto open = stat.find('(');
  const auto close = stat.rfind(')');
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  const Strings fields = split(std::string_view(stat).substr(close + 1), ' ');
  constexpr std::size_t first_field = 3;  // As proc(5) numbers them.
  if (fields.size() <= 34 - first_field) return std::nullopt;
  const auto number = [&](std::size_t field) {
    return std::strtoull(fields[field - first_field].c_str(), nullptr, 10);
  };
  // A process whose first thread has left shows as a zombie while the others run.
  const char state = fields[0] == "Z" && number(20) > 1 ? 'S' : fields[0][0];
  constexpr unsigned forked_without_exec = 0x40;  // The kernel's PF_FORKNOEXEC.
  return ProcessInfo{.pid = pid,
                     .parent = static_cast<pid_t>(number(4)),
                     .group = static_cast<pid_t>(number(5)),
                     .session = static_cast<pid_t>(number(6)),
                     .is_fork = (number(9) & forked_without_exec) != 0,
                     .state = state,
                     .name = stat.substr(open + 1, close - open - 1),
                     .started = static_cast<double>(number(22)) / static_cast<double>(sysconf(_SC_CLK_TCK)),
                     .ignored_signals = number(33),
                     .caught_signals = number(34)};
}

std::vector<ProcessInfo> descendants_of(pid_t root) {
  std::multimap<pid_t, ProcessInfo> by_parent;
  for (const auto& path : list_folder("/proc")) {
    const auto pid = to_int(base_name(path));
    if (const auto process = pid ? read_process(*pid) : std::nullopt)
      by_parent.emplace(process->parent, *process);
  }
  std::vector<ProcessInfo> found;
  for (std::size_t next = 0; next <= found.size(); ++next) {
    const auto [first, last] = by_parent.equal_range(next == 0 ? root : found[next - 1].pid);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
    by_parent.erase(first, last);
  }
  std::erase_if(found,
                [](const ProcessInfo& process) { return process.state == 'Z' || process.state == 'X'; });
  return found;
}

std::vector<pid_t> pids_of(const std::vector<ProcessInfo>& processes) {
  std::vector<pid_t> pids(processes.size());
  std::ranges::transform(processes, pids.begin(), &ProcessInfo::pid);
  return pids;
}

std::map<std::string, std::string> initial_environment(pid_t pid) {
  std::map<std::string, std::string> env;
  for (const auto& entry : split(read_file(fmt::format("/proc/{}/environ", pid)).value_or(""), '\0')) {
    const auto equals = entry.find('=');
    if (equals != std::string::npos) env.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return env;
}

std::string process_link(pid_t pid, const std::string& name) {
  std::error_code unreadable;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/{}", pid, name), unreadable);
}

double seconds_since_boot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

}  // namespace gpurun
