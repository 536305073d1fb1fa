#include "base/descriptor.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpurun {

DescriptorPair make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

DescriptorPair make_socket_pair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot make a socket");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

int write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

bool wait_readable(int fd, int milliseconds) {
  pollfd readable{fd, POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&readable, 1, milliseconds)) > 0;
}

std::vector<int> open_descriptors() {
  std::vector<int> found;
  DIR* const listing = opendir("/proc/self/fd");
  if (listing == nullptr) {
    constexpr int probed_without_proc = 4096;
    for (int fd = 0; fd < probed_without_proc; ++fd) {
      if (fcntl(fd, F_GETFD) >= 0) found.push_back(fd);
    }
    return found;
  }
  while (const dirent* entry = readdir(listing)) {
    const auto fd = to_int(entry->d_name);
    if (fd && *fd != dirfd(listing)) found.push_back(*fd);
  }
  closedir(listing);
  return found;
}

void close_all_except(const std::vector<int>& kept) {
  for (const int fd : open_descriptors()) {
    if (std::ranges::find(kept, fd) == kept.end()) close(fd);
  }
}

}  // namespace gpurun
