#pragma once

#include <sys/types.h>

#include "base/descriptor.hpp"

namespace gpurun {

/// Tells whether another attempt would find standard input as the first did. It never reads from it.
class StdinGuard {
 public:
  StdinGuard();
  ~StdinGuard();
  StdinGuard(const StdinGuard&) = delete;
  StdinGuard& operator=(const StdinGuard&) = delete;

  /// Puts a file back to where it was. False if the job took input that can't be put back.
  bool rewind();

 private:
  enum class Kind { harmless, file, stream };

  Kind kind_ = Kind::harmless;
  off_t offset_ = 0;
  int waiting_bytes_ = 0;
  bool writer_had_left_ = false;
  Descriptor reads_;
};

}  // namespace gpurun
