#pragma once

#include "model/ending.hpp"

#include "base/text.hpp"

namespace gpurun {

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
