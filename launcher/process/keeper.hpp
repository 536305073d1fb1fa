#pragma once

#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "process/spawn.hpp"

namespace gpurun {

/// The process between gpurun and the job. It adopts the job's orphans and, if gpurun dies without
/// releasing it, ends them all. Ranks have sessions of their own, so no group signal could do that.
class Keeper {
 public:
  struct Report {
    enum class Kind : int {
      started,      ///< `value` is the job's pid.
      not_started,  ///< `value` is errno.
      paused,       ///< The job's first process was stopped.
      resumed,
      exited,  ///< The job's first process ended; `value` is its wait status.
      empty,   ///< No descendant is left.
      lost,    ///< The keeper itself is gone.
    };
    Kind kind;
    int value = 0;
  };

  /// Forks the keeper, which starts the job. If gpurun dies, it also removes `scratch_folder`.
  static Keeper start(const SpawnRequest& job, const std::string& scratch_folder);
  Keeper(pid_t pid, Descriptor link) : pid_(pid), link_(std::move(link)) {}

  /// The next report, if one is waiting.
  std::optional<Report> receive();
  /// Asks for the `exited` report again, if there was one.
  void repeat_status();
  /// Lets the keeper leave, and whatever still runs go on.
  void release();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] int link() const { return link_.get(); }

 private:
  pid_t pid_;
  Descriptor link_;
};

/// The pid of the gpurun in whose job this process runs, or 0.
pid_t enclosing_gpurun();

}  // namespace gpurun
