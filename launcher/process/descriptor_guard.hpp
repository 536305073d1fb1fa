#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace gpurun {

/// Tells whether another attempt would find standard input, and the other descriptors that gpurun was given,
/// as the first did. It never reads from them.
class DescriptorGuard {
 public:
  DescriptorGuard();
  ~DescriptorGuard();
  DescriptorGuard(const DescriptorGuard&) = delete;
  DescriptorGuard& operator=(const DescriptorGuard&) = delete;

  /// "the job read from …", if it took input that can't be put back; else empty.
  [[nodiscard]] std::string drained() const;
  /// "the job wrote to …", beyond stdout and stderr; else empty.
  [[nodiscard]] std::string written() const;
  /// Whether a pipe or socket of this inode is among the descriptors.
  [[nodiscard]] bool guards(ino_t inode) const;
  /// Puts the files that are only read back to where they were.
  void rewind() const;

 private:
  struct File {
    int fd;
    off_t offset;
    off_t size;
    bool is_input;
  };
  struct Stream {
    int fd;
    ino_t inode;
    bool is_input;
    int waiting_bytes;
    bool peer_had_left;
    /// Readable once the pipe has been used.
    Descriptor uses;
  };

  std::vector<File> files_;
  std::vector<Stream> streams_;
};

}  // namespace gpurun
