#pragma once

#include <functional>
#include <string>

#include "base/descriptor.hpp"
#include "base/duration.hpp"
#include "process/spawn.hpp"

namespace gpurun {

/// A program of gpurun's own that calls the GPU driver, which may crash or hang it at any point.
class HelperProcess {
 public:
  enum class End { finished, missing, crashed, timed_out };

  /// `command[0]` is its name in the install's `lib/gpurun`.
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

/// The text that `Inventory::parse` reads. A probe that is missing, crashes or hangs adds a problem to it.
std::string probe_gpus(Environment env, const std::function<void()>& while_waiting = {});

}  // namespace gpurun
