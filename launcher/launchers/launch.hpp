#pragma once

#include <string>

#include "launchers/launcher.hpp"

namespace gpurun {

/// What a command line says about the job.
struct Launch {
  Launcher launcher;
  /// Without a launcher: the program is Python.
  bool is_python = false;
  /// The program's position in the command.
  std::size_t program = 0;
  /// The command is a shell or some other program that may run stages before the training.
  bool may_have_stages = true;
  /// Of a launcher that runs on every node: how many there must and may be, and which this one is.
  int nodes = 1;
  int max_nodes = 1;
  std::optional<int> node_rank;
  std::string run_id;
  /// Where mpirun was told to put rank 0.
  std::string first_host;
  /// On this host; 0 if the command line doesn't say.
  int ranks = 0;
  /// Where the nodes meet.
  std::string endpoint;
  std::string log_folder;
  bool stays_on_this_host = true;
  /// This gpurun runs as one rank under mpirun, where a second MPI_Init would fail.
  bool is_mpi_rank = false;
  /// The tasks of the Slurm step that this command is one of, unless it is a whole job by itself.
  int slurm_tasks = 1;
  /// Other ranks or nodes of the job run outside this gpurun.
  bool is_part_of_job = false;

  /// Ranks are children of the command, not the command itself.
  [[nodiscard]] bool starts_ranks() const { return !launcher.name.empty(); }
  /// A rank's host can't be assumed to be this one.
  [[nodiscard]] bool may_be_remote() const { return launcher.uses_daemons || !stays_on_this_host; }
};

Launch describe_launch(const JobSpec& job);

/// Makes the launcher pass these variables to ranks on other hosts, where it would not by itself.
void forward_variables(JobSpec& job, const Strings& names);

/// Whether the command tells its launcher, by name, to pass this variable on to other hosts.
bool forwards_variable(const JobSpec& job, const std::string& name);

/// The names in a Slurm host list, such as `gpu[07-09,12],cpu1`.
Strings hosts_in(std::string_view list);
std::string first_host_in(std::string_view list);

}  // namespace gpurun
