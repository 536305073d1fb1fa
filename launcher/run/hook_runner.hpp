#pragma once

#include <list>

#include "config/policy.hpp"
#include "process/event_loop.hpp"
#include "process/keeper.hpp"
#include "run/console.hpp"

namespace gpurun {

/// Runs the `run` commands of policy entries, and the `notify` command, with the report on their standard
/// input. What the job printed never reaches their arguments.
class HookRunner {
 public:
  HookRunner(EventLoop& loop, Console& console) : loop_(loop), console_(console) {}

  void start(const Strings& command, const Origin& origin, const std::string& report,
             const Fields& variables = {});
  [[nodiscard]] bool is_idle() const { return running_.empty(); }
  /// Ends those that still run.
  void cancel() { running_.clear(); }

 private:
  struct Hook {
    std::string name;
    std::string program;
    /// Unless it is released, it ends the hook when it goes, or when gpurun is killed.
    Keeper keeper;
    EventLoop::Subscription reports;
    EventLoop::Subscription deadline;
  };
  void read_reports(std::list<Hook>::iterator hook);
  void warn(const std::string& name, const std::string& what);

  EventLoop& loop_;
  Console& console_;
  std::list<Hook> running_;
};

}  // namespace gpurun
