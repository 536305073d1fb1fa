#include "launchers/launch.hpp"

#include <algorithm>

#include "launchers/flags.hpp"

namespace gpurun {
namespace {

bool is_python_program(std::string_view program) {
  return base_name(program).starts_with("python") || program.ends_with(".py");
}

bool is_main_program(std::string_view word) {
  return find_launcher(word) != nullptr || is_python_program(word);
}

/// The position of the program, past `env A=1`, `nice`, `uv run`, `python -m` and the like.
std::size_t find_main_program(const Strings& command) {
  const auto ends_search = [](const auto& word) {
    return is_main_program(word) || is_shell(word) || word.ends_with(".sh");
  };
  auto found = std::ranges::find_if(command, ends_search);
  if (found == command.end() || !is_main_program(*found)) return 0;
  const auto module =
      std::find_if(found + 1, command.end(), [](const auto& word) { return !word.starts_with('-'); });
  if (find_launcher(*found) == nullptr && module != command.end() && find_launcher(*module) != nullptr)
    found = module;
  return static_cast<std::size_t>(found - command.begin());
}

int count_in(const JobSpec& job, const std::string& variable) {
  return to_int(job.variable(variable)).value_or(0);
}

}  // namespace

const std::vector<Launcher>& all_launchers() {
#define GPURUN_CALL(function) function(),
  static const std::vector<Launcher> all{GPURUN_LAUNCHERS(GPURUN_CALL)};
  return all;
}

const Launcher* find_launcher(std::string_view program) {
  const std::string name(base_name(program));
  const auto found = std::ranges::find_if(
      all_launchers(), [&](const Launcher& launcher) { return any_glob_matches(launcher.programs, name); });
  return found == all_launchers().end() ? nullptr : &*found;
}

Launch describe_launch(const JobSpec& job) {
  Launch launch{.program = find_main_program(job.command)};
  const std::string& program = job.command.at(launch.program);
  if (const Launcher* const launcher = find_launcher(program)) launch.launcher = *launcher;
  launch.is_python = !launch.starts_ranks() && is_python_program(program);
  // A wrapper in front of the launcher may be a script that does work of its own.
  launch.may_have_stages = !is_main_program(job.command[0]) || shell_text_index(job.command).has_value();
  if (launch.launcher.read != nullptr) launch.launcher.read(job, launch);

  // Many sites have srun offer PMI to every task, which torchrun never takes up.
  const bool ignores_pmi = launch.launcher.hosts_store && job.env.contains("SLURM_STEP_ID");
  launch.is_mpi_rank = job.env.contains("OMPI_COMM_WORLD_RANK") || job.env.contains("MPI_LOCALRANKID") ||
                       (!ignores_pmi && (job.env.contains("PMI_RANK") || job.env.contains("PMIX_RANK")));
  // Of the tasks of `srun --pty`, only the first has the user's shell.
  const bool stands_alone =
      (launch.starts_ranks() && launch.max_nodes == 1 && !launch.launcher.joins_slurm_tasks) ||
      job.env.contains("SLURM_PTY_PORT");
  if (!stands_alone) launch.slurm_tasks = std::max(1, count_in(job, "SLURM_STEP_NUM_TASKS"));
  const bool is_one_of_many_ranks =
      !launch.starts_ranks() && job.env.contains("RANK") && count_in(job, "WORLD_SIZE") > 1;
  launch.is_part_of_job = launch.max_nodes > 1 || launch.slurm_tasks > 1 || is_one_of_many_ranks;
  return launch;
}

void forward_variables(JobSpec& job, const Strings& names) {
  const Launch launch = describe_launch(job);
  if (!names.empty() && launch.launcher.forward != nullptr) launch.launcher.forward(job, launch, names);
}

bool forwards_variable(const JobSpec& job, const std::string& name) {
  return describe_launch(job).may_be_remote() &&
         std::ranges::any_of(job.command, [&](const std::string& word) {
           return std::ranges::count(split(replace_all(word, "--export=", ""), ','), name) > 0;
         });
}

}  // namespace gpurun
