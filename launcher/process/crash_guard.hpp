#pragma once

#include <string>
#include <vector>

#include "base/text.hpp"

namespace gpurun {

/// If gpurun crashes, replaces it with a bare relay under the same pid, so that the job finishes.
/// A fresh image is the only state that can be trusted after a crash.
class CrashGuard {
 public:
  /// Until the guard is gone, a crash runs gpurun again with `arguments`, and `descriptors` left open.
  CrashGuard(Strings arguments, std::vector<int> descriptors);
  ~CrashGuard();
  CrashGuard(const CrashGuard&) = delete;
  CrashGuard& operator=(const CrashGuard&) = delete;

  /// Takes the way out now, for an exception that nothing can handle.
  [[noreturn]] static void fall_back();
  /// Once the job has ended, a crash outside a guard exits with the job's status.
  static void remember_status(int status);
  /// For a forked helper, whose crash is its own.
  static void disarm();

 private:
  Strings arguments_;
  std::vector<const char*> argv_;
  std::vector<int> descriptors_;
};

}  // namespace gpurun
