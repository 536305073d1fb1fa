#include "launchers/forwarding.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/files.hpp"
#include "launchers/flags.hpp"
#include "launchers/launch.hpp"

namespace gpurun {
namespace {

bool is_open_mpi(const JobSpec& job, const std::string& program) {
  const Strings folders = contains(program, "/") ? Strings{""} : split(job.variable("PATH"), ':');
  for (const auto& folder : folders) {
    std::error_code missing;
    const auto path = std::filesystem::canonical(std::filesystem::path(folder) / program, missing);
    if (missing) continue;
    return !contains(path.filename().string(), "hydra") && path_exists(path.parent_path() / "ompi_info");
  }
  return false;
}

/// Open MPI passes only what it is told to, and refuses a mix of its two ways to tell it.
void forward_by_open_mpi(JobSpec& job, std::size_t program, const Strings& names) {
  const std::string list = join(names, ";");
  const auto given = std::ranges::find(job.command, "mca_base_env_list");
  if (given != job.command.end() && given + 1 != job.command.end()) {
    given[1] += ";" + list;
  } else if (const auto set = job.env.find("OMPI_MCA_mca_base_env_list"); set != job.env.end()) {
    set->second += ";" + list;
  } else {
    Strings flags;
    for (const auto& name : names) flags.insert(flags.end(), {"-x", name});
    for (std::size_t at = job.command.size(); at > program; --at) {
      if (at - 1 == program || job.command[at - 1] == ":")
        job.command.insert(job.command.begin() + static_cast<std::ptrdiff_t>(at), flags.begin(), flags.end());
    }
  }
}

/// MPICH passes everything, unless told otherwise.
void forward_by_hydra(JobSpec& job, std::size_t program, const Strings& names) {
  const auto limits = [](const std::string& word) {
    return word.ends_with("envnone") || word.ends_with("envlist");
  };
  if (std::ranges::none_of(job.command, limits)) return;
  for (const auto& name : names) {
    job.command.insert(job.command.begin() + static_cast<std::ptrdiff_t>(program) + 1,
                       {"-genv", name, job.variable(name)});
  }
}

void forward_by_srun(JobSpec& job, const Strings& names) {
  const auto extended = [&](const std::string& list) -> std::optional<std::string> {
    if (to_upper(list).starts_with("ALL")) return std::nullopt;
    return cat(to_upper(list) == "NONE" ? "" : list + ",", join(names, ","));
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

bool forwards_variable(const JobSpec& job, const std::string& name) {
  return describe_launch(job).may_be_remote() &&
         std::ranges::any_of(job.command, [&](const std::string& word) {
           return std::ranges::count(split(replace_all(word, "--export=", ""), ','), name) > 0;
         });
}

void forward_variables(JobSpec& job, const Strings& names) {
  const Launch launch = describe_launch(job);
  if (names.empty()) return;
  if (launch.launcher == Launcher::srun) forward_by_srun(job, names);
  if (launch.launcher != Launcher::mpirun) return;
  if (!is_open_mpi(job, job.command[launch.program])) return forward_by_hydra(job, launch.program, names);
  if (launch.may_be_remote()) forward_by_open_mpi(job, launch.program, names);
}

}  // namespace gpurun
