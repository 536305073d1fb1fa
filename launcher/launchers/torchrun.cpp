#include "launchers/torchrun.hpp"

#include <algorithm>
#include <array>

#include "launchers/flags.hpp"

namespace gpurun {
namespace {

using Flags = std::map<std::string, std::string>;

bool takes_no_value(const std::string& name) {
  constexpr std::array<std::string_view, 6> switches{"standalone", "module",  "no-python",
                                                     "run-path",   "use-env", "virtual-local-rank"};
  return name == "m" || (name.size() > 2 &&
                         std::ranges::any_of(switches, [&](auto known) { return known.starts_with(name); }));
}

/// torchrun's own flags end at the script.
Flags flags_before_script(const Strings& command, std::size_t first) {
  Flags flags;
  for (std::size_t i = first; i < command.size() && command[i].starts_with('-'); ++i) {
    std::string& value = flags[flag_name(command[i])];
    if (const auto equals = command[i].find('='); equals != std::string::npos) {
      value = command[i].substr(equals + 1);
    } else {
      value = takes_no_value(flag_name(command[i])) || i + 1 == command.size() ? "1" : command[++i];
    }
  }
  return flags;
}

}  // namespace

void read_torchrun_flags(const JobSpec& job, std::size_t program, Launch& launch) {
  const Flags flags = flags_before_script(job.command, program + 1);
  const auto setting = [&](const std::string& name, const std::string& otherwise = {}) {
    // argparse takes any unambiguous start of a flag.
    const auto given = std::ranges::find_if(
        flags, [&](const auto& flag) { return flag.first.size() > 1 && name.starts_with(flag.first); });
    const std::string variable = job.variable("PET_" + to_upper(replace_all(name, "-", "_")));
    return given != flags.end() ? given->second : variable.empty() ? otherwise : variable;
  };
  const std::string nodes = setting("nnodes", "1");
  launch.nodes = to_int(nodes.substr(0, nodes.find(':'))).value_or(1);
  launch.ranks = to_int(setting("nproc-per-node", "1")).value_or(0);
  launch.log_folder = setting("log-dir");
  if (setting("standalone", "0") != "0") return;
  launch.endpoint = setting("rdzv-endpoint",
                            cat(setting("master-addr", "127.0.0.1"), ":", setting("master-port", "29500")));
}

}  // namespace gpurun
