#pragma once

#include <list>

#include "agent/change_log.hpp"
#include "agent/hold.hpp"
#include "agent/job_environment.hpp"
#include "process/job.hpp"
#include "run/watch.hpp"
#include "sources/agent_channel.hpp"

namespace gpurun {

/// Starts a script's failed launcher again, in its own process, while the script waits for it as before.
///
/// A launcher is a Python process that the script started. When it fails, it holds: it waits for gpurun
/// before it exits. The ranks of an mpirun or srun are a launcher each, and start again all together.
class ScriptLaunchers {
 public:
  /// What a launcher has used up. A launcher's first start has no entry.
  struct Restarts {
    int attempt = 0;
    Budget budget;
    std::vector<Correction> corrections;
    Environment uncorrected;
  };

  /// `spec` is the script's. `watch` is the attempt's, whichever that is at the time.
  ScriptLaunchers(const RunContext& context, const JobSpec& spec, Job& job, AgentChannel& channel,
                  const ChangeLog& changes, const std::unique_ptr<Watch>& watch);

  void on_hold(seen::Hold added);
  /// A process has started, which may have the pid of one that was released.
  void on_new_process(pid_t pid) { released_.erase(pid); }
  /// For launchers that would not fail by themselves. Returns whether any can be asked.
  bool ask_to_hold(const std::set<pid_t>& launchers);
  [[nodiscard]] bool is_holding() const { return !holds_.empty(); }

  // The rest is about the launcher that has held longest.
  [[nodiscard]] const seen::Hold& held() const { return holds_.front(); }
  /// It and, under mpirun or srun, the other ranks that are known so far.
  [[nodiscard]] std::set<pid_t> group() const;
  [[nodiscard]] bool is_one_of_a_group() const;
  /// Null for its first start.
  [[nodiscard]] const Restarts* restarts() const;
  /// Why it can't start again unasked; empty if it can.
  [[nodiscard]] std::string obstacle() const;
  /// Whether these corrections, which were chosen with the script's variables in view, fit it.
  [[nodiscard]] bool can_take(const std::vector<Correction>& added) const;
  /// Has its whole group hold, and ends what they started. Returns why that failed, or nothing.
  std::string clear();
  void restart(const std::vector<Correction>& added, const Budget& budget, Additions additions);
  /// Lets it go on, which is to exit.
  void release();

 private:
  /// The ranks that one mpirun or srun started.
  struct Siblings {
    std::string name;
    int size = 1;
    bool is_on_this_host = true;
  };

  [[nodiscard]] std::optional<Siblings> siblings_of(const Environment& env, pid_t parent) const;
  [[nodiscard]] std::string input_obstacle(const seen::Hold& hold) const;
  [[nodiscard]] std::vector<ProcessInfo> started_by(const std::set<pid_t>& launchers) const;
  bool gather();

  const RunContext& context_;
  const JobSpec& spec_;
  Job& job_;
  AgentChannel& channel_;
  const ChangeLog& changes_;
  const std::unique_ptr<Watch>& watch_;
  std::list<seen::Hold> holds_;
  std::map<pid_t, Restarts> restarts_;
  /// The ranks of a group that was released hold one after another, and have their answer already.
  std::set<pid_t> released_;
};

inline bool overlap(const std::set<pid_t>& a, const std::set<pid_t>& b) {
  return std::ranges::any_of(a, [&](pid_t pid) { return b.contains(pid); });
}

}  // namespace gpurun
