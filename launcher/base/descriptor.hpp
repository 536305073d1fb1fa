#pragma once

#include <unistd.h>

#include <string_view>
#include <utility>
#include <vector>

namespace gpurun {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    reset(other.release());
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1) {
    if (fd_ >= 0) ::close(fd_);
    fd_ = fd;
  }

 private:
  int fd_ = -1;
};

/// Two connected descriptors, both closed on exec.
struct DescriptorPair {
  Descriptor ours;
  Descriptor theirs;
};

/// `ours` reads and `theirs` writes. Throws if there are no descriptors left.
DescriptorPair make_pipe();
DescriptorPair make_socket_pair(int type);

/// Waits as a blocking write would, also on a descriptor that someone made non-blocking. Returns 0 or errno.
int write_all(int fd, std::string_view bytes);
/// True if a read would not block, which includes the end of the stream. A negative wait has no limit.
bool wait_readable(int fd, int milliseconds);
std::vector<int> open_descriptors();
/// For a forked helper, which must not keep pipes open that others wait on.
void close_all_except(const std::vector<int>& kept);

}  // namespace gpurun
