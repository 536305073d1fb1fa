#pragma once

#include <map>
#include <set>

#include "detect/detection.hpp"
#include "launchers/launch.hpp"
#include "policy/startup.hpp"
#include "process/leftovers.hpp"

namespace gpurun {

/// What the agents' records say about the job's processes: who is which rank, how far they got, and
/// how they ended. Exceptions and crashes among them go on to the detection.
class RankRegistry {
 public:
  /// A file that a rank's output goes to instead of gpurun, and its size when the rank started.
  struct OutputFile {
    TextSource source;
    long offset = 0;
  };

  RankRegistry(Detection& detection, const Launch& launch);
  void on_record(const Event& record);

  [[nodiscard]] StartupEvidence startup_at(Seconds time) const;
  [[nodiscard]] bool ranks_have_agent() const { return startup_.agent_since.has_value(); }
  [[nodiscard]] bool ranks_have_met() const { return startup_.ranks_met || startup_.trained; }
  /// The processes that are in a process group now.
  [[nodiscard]] std::vector<pid_t> live_ranks() const;
  /// What the records add to /proc about processes that are left over.
  [[nodiscard]] Leftovers::Knowledge knowledge() const;
  /// The ranks, and any torchrun that would start them again.
  [[nodiscard]] std::set<pid_t> with_launchers(const std::vector<pid_t>& ranks) const;
  /// Whether a rank that is not among these processes or their children has run since then.
  [[nodiscard]] bool has_other_ranks(const std::set<pid_t>& pids, Seconds since) const;
  /// Every rank that joined a process group has left it again.
  [[nodiscard]] bool ranks_have_left() const;
  /// Whether the ranks' world is shown to be `members` times those that are here.
  [[nodiscard]] bool spans(int members) const;
  /// What the latest torchrun said of itself, wherever a script started it from.
  [[nodiscard]] const std::optional<Launch>& reported_launch() const { return reported_launch_; }
  /// How often torchrun started its ranks again.
  [[nodiscard]] int restarts() const { return restarts_; }
  /// Of each rank, its last process.
  [[nodiscard]] std::vector<RankRecord> timeline() const;

  [[nodiscard]] bool has_launcher() const { return launchers_ > 0; }
  [[nodiscard]] bool knows(pid_t pid) const { return processes_.contains(pid); }
  [[nodiscard]] TextSource source_for(const std::string& name, std::optional<int> pid) const;
  [[nodiscard]] const std::map<std::string, OutputFile>& output_files() const { return output_files_; }
  /// Whether the records show ranks or nodes that run outside this gpurun.
  [[nodiscard]] bool shows_outside_ranks(pid_t first_process) const;

  /// Where no launcher says how ranks ended: adds one that went without a word before the others lost it.
  void add_vanished_rank(std::vector<Finding>& findings) const;
  /// Adds hosts and crash frames, and marks what the job is known to have survived.
  void annotate(std::vector<Finding>& findings) const;
  /// Every other rank that failed without an error of its own.
  void add_victims(Diagnosis& diagnosis) const;

 private:
  struct Process {
    std::optional<int> rank;
    std::string host;
    /// Slurm's name for the host.
    std::string node;
    Seconds since = 0;
    std::optional<Seconds> met;
    std::optional<Seconds> training;
    std::optional<Seconds> ended;
    int world = 0;
    pid_t parent = 0;
    bool is_nohuped = false;
    bool is_in_background = false;
    bool is_launcher = false;
    /// Another Python process of the job started it, and may well survive its failure.
    bool is_helper = false;
    bool called = false;
    bool left = false;
    /// It told of its end, or the parent that `mp.spawn` gave it will.
    bool is_accounted_for = false;
    bool exited_cleanly = false;
    Seconds last_advance = -1;
    Strings dump;
  };

  /// A Python process that a script started.
  struct Stage {
    pid_t pid;
    Seconds started;
    std::optional<Seconds> ended;
  };

  void on_hello(const Event& record, Process& process);
  void report_crash(pid_t pid, const Process& process);

  Detection& detection_;
  Launch launch_;
  std::optional<Stage> last_stage_;
  std::map<pid_t, Process> processes_;
  std::map<std::string, OutputFile> output_files_;
  StartupEvidence startup_;
  Seconds last_advance_ = -1;
  int launchers_ = 0;
  int nodes_ = 1;
  int restarts_ = 0;
  std::optional<Launch> reported_launch_;
};

}  // namespace gpurun
