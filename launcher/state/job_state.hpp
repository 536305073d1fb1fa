#pragma once

#include "launchers/launch.hpp"
#include "model/status.hpp"
#include "model/text_source.hpp"
#include "state/journal.hpp"
#include "state/saves.hpp"

namespace gpurun {

/// Ranks reach the same point at slightly different times, and their text and records race.
inline constexpr Seconds rank_skew = 2;

/// A Python process of the job, as its agent has told of it. Times are seconds into the attempt.
struct Process {
  seen::Hello hello;
  /// What plugins know it by: on this host, its pid.
  pid_t number = 0;
  std::optional<int> rank;
  /// Its host's name, as the process itself sees it.
  std::string host;
  Seconds since = 0;
  std::optional<Seconds> met;
  std::optional<Seconds> training;
  std::optional<Seconds> ended;
  /// When it last met the other ranks or began to train.
  Seconds last_advance = -1;
  /// It has called init_process_group, for a world of this size.
  bool called = false;
  int world = 0;
  /// It has left its process group again.
  bool left = false;
  bool is_torchrun = false;
  /// Another Python process of the job started it, and may well survive its failure.
  bool is_helper = false;
  /// It told of its end, or the parent that `mp.spawn` gave it will.
  bool is_accounted_for = false;
  bool exited_cleanly = false;
  /// An exception ended it.
  bool has_failed = false;
  std::optional<seen::GpuUse> gpus;
  /// Its latest, and when that came.
  std::optional<seen::Sample> sample;
  Seconds sampled_at = 0;
  std::optional<long> step;
  /// The time of its typical steps, and of their phases, in sums that fade; and in all, with the part that
  /// was "sync".
  Seconds recently_stepped = 0;
  std::map<std::string, Seconds> recent_phases;
  Seconds stepped = 0;
  Seconds synced = 0;
  /// What Python printed as the process crashed.
  Strings dump;
};

/// All that is known of one attempt. Only `apply` changes it, and it reads no clock and no file, so a test
/// can play a day's observations in no time. The detectors, the diagnosis and the policy read it.
struct JobState {
  /// A file that a rank's output goes to instead of gpurun, and its size when the rank started.
  struct OutputFile {
    TextSource source;
    long offset = 0;
  };

  /// A Python process that a script started.
  struct Stage {
    ProcessId process;
    Seconds started = 0;
    std::optional<Seconds> ended;
  };

  /// Observations must come in order of time.
  void apply(const Observation& observation);

  [[nodiscard]] const Process* find(const ProcessId& id) const;
  [[nodiscard]] bool ranks_have_agent() const { return agent_since.has_value(); }
  [[nodiscard]] bool ranks_have_met() const { return ranks_met || has_trained; }
  /// Every rank of this host that joined a process group has left it again.
  [[nodiscard]] bool ranks_have_left() const;
  /// The processes of this host that are in a process group now.
  [[nodiscard]] std::vector<pid_t> live_ranks() const;
  /// The living ranks of a host that are of no use without the other ranks, and that the user has not
  /// detached.
  [[nodiscard]] std::vector<pid_t> tied_ranks(const std::string& on_host) const;
  /// The other hosts that have such ranks.
  [[nodiscard]] std::set<std::string> hosts_with_ranks() const;
  /// These processes, and any torchrun of this host that would start them again.
  [[nodiscard]] std::set<pid_t> with_their_torchruns(const std::vector<pid_t>& ranks) const;
  /// In a script: the launchers that these processes of this host belong to.
  [[nodiscard]] std::set<pid_t> launchers_of(const std::vector<pid_t>& pids) const;
  /// Those that have been heard of or, if `only_running`, that still have a process.
  [[nodiscard]] std::set<pid_t> script_launchers(bool only_running) const;
  [[nodiscard]] bool is_saving() const { return saves.is_under_way(now, steps.last_at); }
  /// Whether nodes may come and go.
  [[nodiscard]] bool is_elastic() const { return nodes().nodes != nodes().max_nodes; }
  /// Whether the ranks here and those of the other members are shown to be one world of a fixed size.
  [[nodiscard]] bool is_bound_to_members() const;
  /// The Kill that a job which exits now, with this status, has ended of.
  [[nodiscard]] std::optional<Kill> fatal_kill(int wait_status) const;
  /// Text that this process of this host wrote.
  [[nodiscard]] TextSource source_for(const std::string& name, const ProcessId& writer) const;
  /// Of each rank, its last process.
  [[nodiscard]] std::vector<RankRecord> timeline() const;
  /// The same, or for a job without ranks, the processes that are sampled.
  [[nodiscard]] std::vector<RankStatus> rank_statuses() const;
  /// How the nodes meet: as the latest torchrun said, wherever a script started it from, or else by the
  /// command.
  [[nodiscard]] const Launch& nodes() const { return reported_launch ? *reported_launch : launch; }

  JobSpec spec;
  Launch launch = describe_launch(spec);
  int attempt = 1;
  /// The command does more than start Python.
  bool runs_script = false;
  /// This host's name.
  std::string host;

  /// The time of the last observation.
  Seconds now = 0;
  pid_t first_process = 0;
  std::map<ProcessId, Process> processes;
  std::map<std::string, OutputFile> output_files;
  std::optional<Stage> last_stage;
  std::optional<Launch> reported_launch;
  /// Slurm's list of the hosts in the latest step.
  std::string step_hosts;
  int torchruns = 0;
  int most_nodes = 1;
  /// How often torchrun started its ranks again.
  int restarts = 0;

  /// When a process that is no torchrun first imported PyTorch with the agent in it.
  std::optional<Seconds> agent_since;
  bool ranks_called = false;
  /// When init_process_group first returned, and when a backend first connected, which NCCL does later.
  std::optional<Seconds> ranks_met;
  std::optional<Seconds> ranks_connected;
  Seconds ranks_last_met = 0;
  bool has_trained = false;
  Seconds last_advance = -1;
  Steps steps;
  /// The agent counts them, so those that the job prints are passed over.
  bool has_counted_steps = false;
  /// What the job's steps came to before its ranks were started again, or before a script's present stage.
  long earlier_steps = 0;
  /// Empty while the job moves.
  std::string stall;
  Seconds stalled_since = 0;
  /// The length of the stalls that it has got over.
  Seconds stalled_seconds = 0;
  /// When its first backward pass was made, or its first step printed.
  std::optional<Seconds> training_since;
  Saves saves;

  /// The stop signal in force, or 0, and when the last one came.
  int stop_signal = 0;
  Seconds stopped_at = 0;
  std::vector<Kill> kills;
  bool was_retried_inside = false;
  /// None for a gpurun that is the job's only one.
  std::optional<seen::Joined> members;
  std::optional<Seconds> member_failed_at;
  /// The hosts whose watchers give no answer, and since when that is known.
  std::map<std::string, Seconds> silent_hosts;

  std::shared_ptr<Journal> journal = std::make_shared<Journal>();
};

}  // namespace gpurun
