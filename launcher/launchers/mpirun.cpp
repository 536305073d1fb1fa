#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "launchers/flags.hpp"
#include "launchers/launch.hpp"

namespace gpurun {
namespace {

std::string first_host_in_file(const std::string& path) {
  for (const auto& line : split(read_file(path, 1U << 16U).value_or(""), '\n')) {
    const std::string_view text = trim(line);
    if (!text.empty() && !text.starts_with('#'))
      return std::string(text.substr(0, text.find_first_of(" \t:")));
  }
  return {};
}

void read_mpirun(const JobSpec& job, Launch& launch) {
  // In an allocation, mpirun finds the other hosts by itself.
  launch.stays_on_this_host = to_int(job.variable("SLURM_JOB_NUM_NODES")).value_or(0) <= 1 &&
                              !job.env.contains("PBS_NODEFILE") && !job.env.contains("LSB_HOSTS");
  for (std::size_t i = launch.program + 1; i + 1 < job.command.size(); ++i) {
    if (!job.command[i].starts_with('-')) continue;
    const std::string name = flag_name(job.command[i]);
    const auto equals = job.command[i].find('=');
    const std::string value =
        equals == std::string::npos ? job.command[i + 1] : job.command[i].substr(equals + 1);
    if ((name == "np" || name == "n") && launch.ranks == 0) launch.ranks = to_int(value).value_or(0);
    const bool names_file = name == "f" || name == "hostfile" || name == "machinefile";
    if (!names_file && name != "h" && !name.starts_with("host")) continue;
    launch.stays_on_this_host = false;
    if (launch.first_host.empty())
      launch.first_host = names_file ? first_host_in_file(value) : value.substr(0, value.find_first_of(":,"));
  }
  if (!launch.stays_on_this_host) launch.ranks = 0;
}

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

void forward_by_mpirun(JobSpec& job, const Launch& launch, const Strings& names) {
  if (!is_open_mpi(job, job.command[launch.program])) return forward_by_hydra(job, launch.program, names);
  if (launch.may_be_remote()) forward_by_open_mpi(job, launch.program, names);
}

}  // namespace

Launcher mpirun_launcher() {
  return {.name = "mpirun",
          .programs = {"mpirun*", "mpiexec*", "orterun", "prterun"},
          .rank_flags = {"np", "n"},
          .read = read_mpirun,
          .forward = forward_by_mpirun,
          .numbers_ranks = true};
}

}  // namespace gpurun
