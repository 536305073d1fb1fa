#include "sources/oom_counter.hpp"

#include "base/files.hpp"

namespace gpurun {

OomCounter::OomCounter(const std::string& root) {
  for (const auto& line : split(read_file(root + "/proc/self/cgroup").value_or(""), '\n')) {
    const bool unified = line.starts_with("0::");
    if (!unified && !contains(line, ":memory:")) continue;
    const std::string mount = root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory");
    // The controller may be on only further up, and a container mounts its own group as the root.
    for (std::string group = line.substr(line.find(':', line.find(':') + 1) + 1);;
         group.erase(group.rfind('/'))) {
      file_ = fmt::format("{}{}{}", mount, group, unified ? "/memory.events" : "/memory.oom_control");
      at_start_ = read();
      if (at_start_) return;
      if (!contains(group, "/")) break;
    }
  }
}

std::optional<int> OomCounter::read() const {
  constexpr std::string_view key = "oom_kill ";
  for (const auto& line : split(read_file(file_).value_or(""), '\n')) {
    if (line.starts_with(key)) return to_int(line.substr(key.size()));
  }
  return std::nullopt;
}

std::optional<Evidence> OomCounter::new_kills() const {
  const int kills = at_start_ ? read().value_or(0) - *at_start_ : 0;
  return kills > 0
             ? std::optional(Evidence{"cgroup", 0, fmt::format("oom_kill rose by {} in {}", kills, file_)})
             : std::nullopt;
}

}  // namespace gpurun
