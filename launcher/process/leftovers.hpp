#pragma once

#include <set>

#include "process/proc.hpp"

namespace gpurun {

/// Tells what a failed or stopped job has left behind from what it detached on purpose.
class Leftovers {
 public:
  /// What is known beyond /proc. All may be empty.
  struct Knowledge {
    /// Ended however they were started, with the processes that lead to them.
    std::set<pid_t> doomed;
    /// Every Python process that has used PyTorch, living or not.
    std::set<pid_t> torch_users;
    /// Started under nohup, though they may have taken SIGHUP back since, as torchrun does.
    std::set<pid_t> nohuped;
    /// Started with `&`, and whether it can go on alone.
    std::map<pid_t, bool> background;
    /// A background job with a log file of its own is taken for detached.
    bool spares_background = false;
    /// The signal that stopped the job, or 0.
    int stop_signal = 0;
    bool spares_nothing = false;
  };

  /// `job_output` is the link of the job's standard output in /proc.
  Leftovers(Knowledge known, std::string job_output);

  /// Those to end among the job's processes, which come parents first.
  std::vector<ProcessInfo> to_end(const std::vector<ProcessInfo>& processes);
  /// What the last call spared.
  [[nodiscard]] const std::vector<ProcessInfo>& spared() const { return spared_; }

 private:
  [[nodiscard]] bool is_launchers_rank(const ProcessInfo& process, const ProcessInfo* parent) const;
  [[nodiscard]] bool is_detached(const ProcessInfo& process) const;
  [[nodiscard]] bool is_in_a_ranks_session(const ProcessInfo& process) const;

  Knowledge known_;
  std::string job_output_;
  std::set<pid_t> sessions_to_end_;
  /// By pid and start, since the parent that shows them to be detached may go first.
  std::set<std::pair<pid_t, double>> ever_spared_;
  std::vector<ProcessInfo> spared_;
};

}  // namespace gpurun
