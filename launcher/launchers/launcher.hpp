#pragma once

#include "model/job_spec.hpp"

namespace gpurun {

struct Launch;

/// A program that starts ranks. To add one, write a file with a function that returns this, and name that
/// function in GPURUN_LAUNCHERS below.
struct Launcher {
  /// Empty where the command has no launcher.
  std::string_view name;
  /// Wildcard patterns for the program's file name, or for the module of `python -m`.
  Strings programs;
  /// The same for the flags that say how many ranks it starts on a host, as `flag_name` spells them.
  Strings rank_flags;
  /// Fills in what the command says of the job. The program is `job.command[launch.program]`.
  void (*read)(const JobSpec& job, Launch& launch) = nullptr;
  /// Changes the job so that these variables reach its ranks on other hosts. Null if they do anyway.
  void (*forward)(JobSpec& job, const Launch& launch, const Strings& variables) = nullptr;
  /// It is no Python program. It starts any command once for each rank, and numbers them in variables.
  bool numbers_ranks = false;
  /// It runs the store where the nodes meet, and does so before it starts any rank.
  bool hosts_store = false;
  /// Daemons start its ranks, so they are not its descendants, and may have other GPUs than it has.
  bool uses_daemons = false;
  /// One on each task of a Slurm step may be a single job, whatever their flags say.
  bool joins_slurm_tasks = false;
};

#define GPURUN_LAUNCHERS(EACH) \
  EACH(accelerate_launcher)    \
  EACH(deepspeed_launcher)     \
  EACH(mpirun_launcher)        \
  EACH(srun_launcher)          \
  EACH(torchrun_launcher)

#define GPURUN_DECLARE(function) Launcher function();
GPURUN_LAUNCHERS(GPURUN_DECLARE)

const std::vector<Launcher>& all_launchers();

/// Null if the program, given by its name or its path, is no launcher.
const Launcher* find_launcher(std::string_view program);

}  // namespace gpurun
