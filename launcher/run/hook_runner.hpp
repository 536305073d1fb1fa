#pragma once

#include <list>

#include "policy/policy.hpp"
#include "process/event_loop.hpp"
#include "process/spawn.hpp"
#include "run/console.hpp"

namespace gpurun {

/// Runs the `run` commands of policy entries, with the report on their standard input.
/// What the job printed reaches a hook in that report only, never in its arguments or variables.
class HookRunner {
 public:
  HookRunner(EventLoop& loop, Console& console) : loop_(loop), console_(console) {}

  void start(const PolicyEntry& entry, const std::string& report);
  void on_child(pid_t pid, int wait_status);
  [[nodiscard]] bool is_idle() const { return running_.empty(); }
  /// Ends those that still run.
  void cancel();

 private:
  struct Hook {
    pid_t pid;
    std::string name;
    EventLoop::Subscription deadline;
  };
  void warn(const std::string& name, const std::string& what);

  EventLoop& loop_;
  Console& console_;
  std::list<Hook> running_;
};

}  // namespace gpurun
