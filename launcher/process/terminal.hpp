#pragma once

#include <termios.h>

#include <optional>

#include "base/descriptor.hpp"

namespace gpurun {

/// A pseudo-terminal with the size and modes of `real` that changes no byte. Nothing if none is free.
std::optional<DescriptorPair> open_terminal_like(int real);

/// Returns whether the size had changed.
bool copy_terminal_size(int real, int stand_in);

/// Full-screen programs set their input modes through stdout, which is the stand-in, and read keys
/// from the real terminal. This carries those changes over.
class ModeMirror {
 public:
  ModeMirror(int stand_in, int real);
  void update();

 private:
  int stand_in_;
  int real_;
  termios last_{};
};

}  // namespace gpurun
