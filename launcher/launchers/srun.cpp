#include <utility>

#include "launchers/flags.hpp"
#include "launchers/launch.hpp"

namespace gpurun {
namespace {

void forward_by_srun(JobSpec& job, const Launch& /*launch*/, const Strings& names) {
  const auto extended = [&](const std::string& list) -> std::optional<std::string> {
    if (to_upper(list).starts_with("ALL")) return std::nullopt;
    return fmt::format("{}{}", to_upper(list) == "NONE" ? "" : list + ",", join(names, ","));
  };
  bool has_flag = false;
  edit_flags(job.command, [&](const std::string& flag, const std::string& list) {
    return flag == "export" && !std::exchange(has_flag, true) ? extended(list) : std::nullopt;
  });
  for (const char* variable : {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}) {
    if (!has_flag && job.env.contains(variable))
      job.env[variable] = extended(job.env[variable]).value_or(job.env[variable]);
  }
}

}  // namespace

Launcher srun_launcher() {
  return {.name = "srun",
          .programs = {"srun"},
          .rank_flags = {"n"},
          .forward = forward_by_srun,
          .numbers_ranks = true,
          .uses_daemons = true};
}

std::string first_host_in(std::string_view list) {
  std::string name;
  for (std::size_t at = 0; at < list.size() && list[at] != ','; ++at) {
    if (list[at] != '[') {
      name += list[at];
      continue;
    }
    name += list.substr(at + 1, list.find_first_of("-,]", at) - at - 1);
    at = std::min(list.find(']', at), list.size());
  }
  return name;
}

}  // namespace gpurun
