#pragma once

#include <set>
#include <string>

#include "base/text.hpp"

namespace gpurun {

/// What the agents of one launcher saw their processes do that a second start would do again.
struct Changes {
  /// Some process had the agent.
  bool is_watched = false;
  /// A process started ranks that have it too. They may not have got far enough to send a record.
  bool has_started_ranks = false;
  /// Completes "the job …"; empty if it did no such thing.
  std::string first;
  /// The same for input that is gone.
  std::string drained;
  bool has_trained = false;
  /// torch.compile or a tracer took over the model's calls, so a forward pass would have gone unseen.
  bool was_traced = false;
  /// Of the processes that mpirun or srun started: those that had the agent, and how many there were.
  std::set<int> ranks;
  int world = 0;
};

/// The folder where agents note changes, before they make them. It is files, so that it reaches other hosts
/// and outlasts a process that is killed.
class ChangeLog {
 public:
  /// For ranks on other hosts it makes a folder in the user's state folder, which they may share.
  ChangeLog(const std::string& scratch_folder, bool for_other_hosts);
  ~ChangeLog();
  ChangeLog(const ChangeLog&) = delete;
  ChangeLog& operator=(const ChangeLog&) = delete;

  [[nodiscard]] const std::string& folder() const { return folder_; }
  /// Of the launchers in a script that have these pids, or of the whole job.
  [[nodiscard]] Changes read(const std::set<pid_t>& launchers = {}) const;

 private:
  std::string folder_;
  bool is_own_folder_ = false;
};

}  // namespace gpurun
