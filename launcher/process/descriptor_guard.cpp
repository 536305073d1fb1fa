#include "process/descriptor_guard.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.hpp"
#include "process/inherited_state.hpp"
#include "process/job_output.hpp"

namespace gpurun {
namespace {

int bytes_waiting(int fd) {
  int count = 0;
  ioctl(fd, FIONREAD, &count);
  return count;
}

/// Closing an inotify descriptor takes the kernel longer than all else that gpurun does for a short job. Sent
/// into a socket along with that socket itself, it is closed in the background, as garbage.
void close_in_background(Descriptor slow) {
  std::array<int, 2> ends{};
  if (!slow || socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  const Descriptor sender(ends[0]);
  const Descriptor receiver(ends[1]);
  const std::array sent{slow.get(), receiver.get()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof sent)> control{};
  const msghdr message{.msg_control = control.data(), .msg_controllen = control.size()};
  cmsghdr* const header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(sizeof sent);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), sent.data(), sizeof sent);
  sendmsg(sender.get(), &message, MSG_DONTWAIT | MSG_NOSIGNAL);
  slow.reset();
}

bool peer_has_left(int fd) {
  pollfd stream{fd, POLLRDHUP, 0};
  return poll(&stream, 1, 0) > 0;
}

bool has_grown(int fd, off_t size) {
  struct stat status {};
  return (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY && fstat(fd, &status) == 0 && status.st_size != size;
}

std::string name_of_descriptor(int fd) {
  return fd == STDIN_FILENO ? "its standard input" : fmt::format("its descriptor {}", fd);
}

}  // namespace

DescriptorGuard::DescriptorGuard() {
  for (const int fd : InheritedState::get().descriptors()) {
    struct stat status {};
    if (fd == STDOUT_FILENO || fd == STDERR_FILENO || fstat(fd, &status) != 0) continue;
    const int access = fcntl(fd, F_GETFL) & O_ACCMODE;
    if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode))
      files_.push_back({fd, lseek(fd, 0, SEEK_CUR), status.st_size, access != O_WRONLY});
    if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode)) continue;
    Stream& stream = streams_.emplace_back(
        Stream{fd, status.st_ino, access != O_WRONLY, bytes_waiting(fd), peer_has_left(fd), Descriptor()});
    // While more can arrive, counting bytes proves nothing, but the kernel reports each use of a pipe.
    if (stream.peer_had_left || !S_ISFIFO(status.st_mode)) continue;
    stream.uses.reset(inotify_init1(IN_CLOEXEC));
    if (inotify_add_watch(stream.uses.get(), fmt::format("/proc/self/fd/{}", fd).c_str(),
                          (stream.is_input ? IN_ACCESS : IN_MODIFY) | IN_ONESHOT) < 0)
      stream.uses.reset();
  }
}

DescriptorGuard::~DescriptorGuard() {
  for (Stream& stream : streams_) close_in_background(std::move(stream.uses));
}

std::string DescriptorGuard::drained() const {
  for (const Stream& stream : streams_) {
    // Where reads can't be seen, a writer that has finished since may have sent something.
    const bool was_read = bytes_waiting(stream.fd) < stream.waiting_bytes ||
                          (stream.uses ? wait_readable(stream.uses.get(), 0)
                                       : !stream.peer_had_left && peer_has_left(stream.fd));
    if (stream.is_input && was_read)
      return fmt::format("the job read from {}, which can't be rewound", name_of_descriptor(stream.fd));
  }
  return {};
}

std::string DescriptorGuard::written() const {
  const auto is_output = [](int fd) { return is_own_output(fmt::format("/proc/self/fd/{}", fd)); };
  for (const File& file : files_) {
    if (has_grown(file.fd, file.size) && !is_output(file.fd))
      return "the job wrote to " + name_of_descriptor(file.fd);
  }
  for (const Stream& stream : streams_) {
    if (!stream.is_input && stream.uses && wait_readable(stream.uses.get(), 0) && !is_output(stream.fd))
      return "the job wrote to " + name_of_descriptor(stream.fd);
  }
  return {};
}

bool DescriptorGuard::guards(ino_t inode) const {
  return std::ranges::count(streams_, inode, &Stream::inode) > 0;
}

void DescriptorGuard::rewind() const {
  for (const File& file : files_) {
    // One that was opened for both, and has grown, is output.
    if (file.is_input && !has_grown(file.fd, file.size)) lseek(file.fd, file.offset, SEEK_SET);
  }
}

}  // namespace gpurun
