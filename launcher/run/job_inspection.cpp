#include "run/job_inspection.hpp"

#include "base/files.hpp"

namespace gpurun {
namespace {

std::string rank_variables(pid_t pid) {
  const auto env = initial_environment(pid);
  std::string values;
  for (const char* name : {"RANK", "LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}) {
    if (env.contains(name)) values += fmt::format("{}={} ", name, env.at(name));
  }
  return values;
}

bool skips_agent(pid_t pid) {
  const Strings words = split(read_file(fmt::format("/proc/{}/cmdline", pid), 4096).value_or(""), '\0');
  for (std::size_t i = 1;
       i < words.size() && words[i].starts_with('-') && words[i] != "-c" && words[i] != "-m"; ++i) {
    if (words[i].find_first_of("IES") != std::string::npos && !words[i].starts_with("-W")) return true;
  }
  return false;
}

}  // namespace

bool includes(const std::vector<ProcessInfo>& processes, pid_t pid) {
  return std::ranges::count(processes, pid, &ProcessInfo::pid) > 0;
}

bool runs_daemons_launcher(const std::vector<ProcessInfo>& processes) {
  return std::ranges::any_of(processes, [](const ProcessInfo& process) {
    const Launcher* const launcher = find_launcher(process.name);
    return launcher != nullptr && launcher->uses_daemons;
  });
}

std::vector<pid_t> ranks_among(const std::vector<ProcessInfo>& processes, std::vector<pid_t> known,
                               pid_t first) {
  std::map<pid_t, pid_t> parents;
  for (const auto& process : processes) parents[process.pid] = process.parent;
  std::set<pid_t> covered;
  for (pid_t pid : known) {
    while (parents.contains(pid) && covered.insert(pid).second) pid = parents[pid];
  }
  for (const auto& process : processes) {
    if (process.pid == first || covered.contains(process.pid)) continue;
    const std::string own = rank_variables(process.pid);
    if (!own.empty() && own != rank_variables(process.parent)) known.push_back(process.pid);
  }
  return known;
}

bool lacks_agent(const std::vector<ProcessInfo>& processes, const JobState& state) {
  bool runs_python = false;
  for (const auto& process : processes) {
    const std::string maps = read_file(fmt::format("/proc/{}/maps", process.pid)).value_or("");
    if (!contains(maps, "python")) continue;
    runs_python = true;
    if (state.find({.pid = process.pid}) == nullptr &&
        (skips_agent(process.pid) ||
         (contains(maps, "libtorch") && state.find({.pid = process.parent}) == nullptr)))
      return true;
  }
  return !runs_python;
}

}  // namespace gpurun
