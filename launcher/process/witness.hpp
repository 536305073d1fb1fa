#pragma once

#include <csignal>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace gpurun {

/// An idle process in the job's group. A signal that it has too was sent to the whole group (Ctrl-C,
/// `timeout`) or to every process (Slurm), so the job has it already and gpurun must not repeat it.
class Witness {
 public:
  /// Without one, every signal is passed on.
  Witness() = default;
  Witness(pid_t pid, Descriptor link) : pid_(pid), link_(std::move(link)) {}
  /// It shows `command` as its own, so that a `pkill -f` that reaches the job reaches it too.
  static Witness start(const Strings& command);

  /// The signals that it has had since the last call.
  sigset_t take_signals();
  /// Ends and reaps it.
  void dismiss();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] int link() const { return link_.get(); }

 private:
  pid_t pid_ = -1;
  Descriptor link_;
};

}  // namespace gpurun
