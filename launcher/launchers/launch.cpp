#include "launchers/launch.hpp"

#include "launchers/flags.hpp"
#include "launchers/torchrun.hpp"

namespace gpurun {
namespace {

Launcher launcher_named(std::string_view program) {
  const std::string_view name = base_name(program);
  if (name == "torchrun" || name == "torch.distributed.run" || name == "torch.distributed.launch")
    return Launcher::torchrun;
  if (name.starts_with("mpirun") || name.starts_with("mpiexec") || name == "orterun" || name == "prterun")
    return Launcher::mpirun;
  if (name == "srun") return Launcher::srun;
  if (name == "accelerate" || name == "accelerate.commands.launch") return Launcher::accelerate;
  if (name == "deepspeed") return Launcher::deepspeed;
  return name.starts_with("python") || name.ends_with(".py") ? Launcher::python : Launcher::other;
}

/// The position of the program, past `env A=1`, `nice`, `uv run`, `python -m` and the like.
std::size_t find_main_program(const Strings& command) {
  const auto is_launcher = [&](std::size_t i) {
    return i < command.size() && launcher_named(command[i]) != Launcher::other;
  };
  std::size_t at = 0;
  while (at < command.size() && !is_launcher(at) && !is_shell(command[at]) && !command[at].ends_with(".sh"))
    ++at;
  if (!is_launcher(at)) return 0;
  if (launcher_named(command[at]) != Launcher::python) return at;
  std::size_t target = at + 1;
  while (target < command.size() && command[target].starts_with('-')) ++target;
  return is_launcher(target) && launcher_named(command[target]) != Launcher::python ? target : at;
}

int count_in(const JobSpec& job, const std::string& variable) {
  return to_int(job.variable(variable)).value_or(0);
}

void read_mpirun_flags(const JobSpec& job, std::size_t program, Launch& launch) {
  // In an allocation, mpirun finds the other hosts by itself.
  launch.stays_on_this_host = count_in(job, "SLURM_JOB_NUM_NODES") <= 1 &&
                              !job.env.contains("PBS_NODEFILE") && !job.env.contains("LSB_HOSTS");
  for (std::size_t i = program + 1; i + 1 < job.command.size(); ++i) {
    const std::string name = job.command[i].starts_with('-') ? flag_name(job.command[i]) : "";
    if ((name == "np" || name == "n") && launch.ranks == 0)
      launch.ranks = to_int(job.command[i + 1]).value_or(0);
    if (name == "h" || name == "f" || name.starts_with("host") || name == "machinefile")
      launch.stays_on_this_host = false;
  }
  if (!launch.stays_on_this_host) launch.ranks = 0;
}

}  // namespace

Launch describe_launch(const JobSpec& job) {
  const std::size_t program = find_main_program(job.command);
  Launch launch{.launcher = launcher_named(job.command.at(program))};
  // A wrapper in front of the launcher may be a script that does work of its own.
  launch.may_have_stages =
      launcher_named(job.command[0]) == Launcher::other || shell_text_index(job.command).has_value();
  launch.runs_script =
      launch.may_have_stages && (launch.launcher == Launcher::other || shell_text_index(job.command));
  if (launch.launcher == Launcher::torchrun) read_torchrun_flags(job, program, launch);

  if (launch.launcher == Launcher::mpirun) read_mpirun_flags(job, program, launch);

  launch.is_mpi_rank = job.env.contains("OMPI_COMM_WORLD_RANK") || job.env.contains("PMI_RANK") ||
                       job.env.contains("PMIX_RANK");
  const bool is_one_of_many_tasks = count_in(job, "SLURM_STEP_NUM_TASKS") > 1;
  const bool is_one_of_many_ranks =
      !launch.starts_ranks() && job.env.contains("RANK") && count_in(job, "WORLD_SIZE") > 1;
  launch.is_part_of_job = launch.nodes > 1 || is_one_of_many_tasks || is_one_of_many_ranks;
  return launch;
}

}  // namespace gpurun
