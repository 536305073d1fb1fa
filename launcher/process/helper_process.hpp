#pragma once

#include <functional>
#include <string>

#include "base/descriptor.hpp"
#include "base/duration.hpp"
#include "process/spawn.hpp"

namespace gpurun {

/// A program that may crash or hang at any point, as one that calls the GPU driver or Slurm does.
class HelperProcess {
 public:
  enum class End { finished, missing, crashed, timed_out };

  /// `command[0]` is a path, or a name in the install's `lib/gpurun`.
  HelperProcess(Strings command, const Environment& env);
  /// Kills it, and does not wait long: a process stuck in the driver outlives SIGKILL.
  ~HelperProcess();
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;

  /// Its stdout and stderr; -1 if it could not be started.
  [[nodiscard]] int output() const { return output_.get(); }
  /// Appends all that it prints, and calls `while_waiting` about twice a second.
  End collect(Seconds limit, std::string& text, const std::function<void()>& while_waiting = {});

 private:
  pid_t pid_ = -1;
  Descriptor output_;
};

}  // namespace gpurun
