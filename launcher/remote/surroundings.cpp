#include "remote/surroundings.hpp"

#include <algorithm>
#include <gpurun/interfaces.hpp>
#include <gpurun/procfs.hpp>

#include "detect/machine_facts.hpp"
#include "process/proc.hpp"

namespace gpurun {
namespace {

/// One for each port that a process of this user's listens on.
Fields describe_listeners(pid_t failed, const JobState& state) {
  std::vector<plugin::TcpSocket> sockets = plugin::tcp_sockets(getpid());
  std::erase_if(sockets, [](const auto& socket) { return !socket.listens || socket.uid != geteuid(); });
  const std::string folder = process_link(failed, "cwd");
  Fields fields{{"listeners", "1"}};
  for (const int pid : plugin::numbered_entries("/proc")) {
    for (const plugin::TcpSocket& socket : sockets) {
      if (!plugin::holds_socket(pid, socket)) continue;
      fields[fmt::format("holder.{}", socket.local_port)] = plugin::describe_process(pid);
      const bool is_alike = state.find({.pid = pid}) == nullptr &&
                            contains(plugin::process_file(pid, "maps"), "libtorch") &&
                            (folder.empty() || folder == process_link(pid, "cwd"));
      if (is_alike) fields[fmt::format("alike.{}", socket.local_port)] = fmt::to_string(pid);
    }
  }
  return fields;
}

}  // namespace

Fields surroundings_of(const Event& record, const JobState& state) {
  if (record.text == "init") return {{"gpu_granted", is_gpu_in_sight() ? "1" : "0"}};
  const std::string error = record.field(record.text == "init_failed" ? "error" : "text");
  if (contains(error, "ddress already in use")) return describe_listeners(record.pid.value_or(0), state);
  if (record.text != "init_failed" || !contains(error, "find address")) return {};
  return {{"interfaces", join(plugin::usable_interfaces(), ",")},
          {"route", plugin::interface_towards(record.field("address"))}};
}

}  // namespace gpurun
