#include <utility>

#include "launchers/flags.hpp"
#include "launchers/launch.hpp"

namespace gpurun {
namespace {

/// `ranges` is `07-09,12`. The first number of each says how many digits all have at least.
Strings with_numbers(const Strings& prefixes, std::string_view ranges) {
  constexpr std::size_t most_hosts = 1U << 18U;
  Strings names;
  for (const auto& prefix : prefixes) {
    for (const auto& range : split(ranges, ',')) {
      const std::string first = range.substr(0, range.find('-'));
      const int last = to_int(range.substr(range.find('-') + 1)).value_or(-1);
      for (long number = to_int(first).value_or(0); number <= last && names.size() < most_hosts; ++number)
        names.push_back(fmt::format("{}{:0{}}", prefix, number, first.size()));
    }
  }
  return names;
}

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

Strings hosts_in(std::string_view list) {
  Strings hosts;
  Strings names{""};
  for (std::size_t at = 0; at <= list.size(); ++at) {
    if (at == list.size() || list[at] == ',') {
      hosts.insert(hosts.end(), names.begin(), names.end());
      names = {""};
    } else if (const auto close = list.find(']', at); list[at] == '[' && close != std::string_view::npos) {
      names = with_numbers(names, list.substr(at + 1, close - at - 1));
      at = close;
    } else {
      for (std::string& name : names) name += list[at];
    }
  }
  std::erase(hosts, "");
  return hosts;
}

std::string first_host_in(std::string_view list) {
  const Strings hosts = hosts_in(list);
  return hosts.empty() ? "" : hosts[0];
}

}  // namespace gpurun
