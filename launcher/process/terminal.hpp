#pragma once

#include <termios.h>

#include <atomic>
#include <optional>
#include <thread>

#include "base/descriptor.hpp"

namespace gpurun {

/// A pseudo-terminal with the size and modes of `real` that changes no byte. Nothing if none is free.
std::optional<DescriptorPair> open_terminal_like(int real);

/// Returns whether the size had changed.
bool copy_terminal_size(int real, int stand_in);

/// A pager reads its keys from the terminal that stderr is, which is the stand-in. This hands it those of the
/// real terminal: one at a time and only while it waits, since other programs read the real one themselves.
class KeyForwarder {
 public:
  KeyForwarder(int stand_in, int real);
  ~KeyForwarder();
  KeyForwarder(const KeyForwarder&) = delete;
  KeyForwarder& operator=(const KeyForwarder&) = delete;

 private:
  void run();

  Descriptor stand_in_;
  int real_;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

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
  /// While the stand-in takes single keys.
  std::optional<KeyForwarder> keys_;
};

}  // namespace gpurun
