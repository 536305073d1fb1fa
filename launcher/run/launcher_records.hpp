#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include "model/event.hpp"

namespace gpurun {

/// The agents' records from a script, by launcher, so that one launcher can be looked at apart from the
/// others. A launcher is known by its pid.
class LauncherRecords {
 public:
  void add(const Event& record);
  /// Drops these launchers' records. Those that still run count as `seen` from now on, and no others.
  void start_afresh(const std::set<pid_t>& dropped);

  [[nodiscard]] std::vector<Event> of(const std::set<pid_t>& launchers) const;
  /// The launchers that have sent a record, and those among them that still run.
  [[nodiscard]] const std::set<pid_t>& seen() const { return seen_; }
  [[nodiscard]] std::set<pid_t> running() const;
  [[nodiscard]] std::set<pid_t> launchers_of(const std::vector<pid_t>& pids) const;

 private:
  std::map<pid_t, pid_t> launcher_of_;
  std::vector<std::pair<pid_t, Event>> records_;
  std::set<pid_t> seen_;
};

inline bool overlap(const std::set<pid_t>& a, const std::set<pid_t>& b) {
  return std::ranges::any_of(a, [&](pid_t pid) { return b.contains(pid); });
}

}  // namespace gpurun
