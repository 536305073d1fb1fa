#include "launchers/launch.hpp"

#include "launchers/flags.hpp"
#include "launchers/launcher_flags.hpp"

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

}  // namespace

Launch describe_launch(const JobSpec& job) {
  const std::size_t program = find_main_program(job.command);
  Launch launch{.launcher = launcher_named(job.command.at(program)), .program = program};
  // A wrapper in front of the launcher may be a script that does work of its own.
  launch.may_have_stages =
      launcher_named(job.command[0]) == Launcher::other || shell_text_index(job.command).has_value();
  read_launcher_flags(job, launch);

  // Many sites have srun offer PMI to every task, which torchrun never takes up.
  const bool ignores_pmi = launch.launcher == Launcher::torchrun && job.env.contains("SLURM_STEP_ID");
  launch.is_mpi_rank = job.env.contains("OMPI_COMM_WORLD_RANK") || job.env.contains("MPI_LOCALRANKID") ||
                       (!ignores_pmi && (job.env.contains("PMI_RANK") || job.env.contains("PMIX_RANK")));
  // Of the tasks of `srun --pty`, only the first has the user's shell.
  const bool stands_alone =
      (launch.starts_ranks() && launch.max_nodes == 1 && launch.launcher != Launcher::accelerate) ||
      job.env.contains("SLURM_PTY_PORT");
  if (!stands_alone) launch.slurm_tasks = std::max(1, count_in(job, "SLURM_STEP_NUM_TASKS"));
  const bool is_one_of_many_ranks =
      !launch.starts_ranks() && job.env.contains("RANK") && count_in(job, "WORLD_SIZE") > 1;
  launch.is_part_of_job = launch.max_nodes > 1 || launch.slurm_tasks > 1 || is_one_of_many_ranks;
  return launch;
}

}  // namespace gpurun
