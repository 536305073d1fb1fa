#include "process/stdin_guard.hpp"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cstring>

namespace gpurun {
namespace {

int bytes_waiting() {
  int count = 0;
  ioctl(STDIN_FILENO, FIONREAD, &count);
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

bool writer_has_left() {
  pollfd input{STDIN_FILENO, POLLRDHUP, 0};
  return poll(&input, 1, 0) > 0;
}

}  // namespace

StdinGuard::StdinGuard() {
  struct stat input {};
  if (fstat(STDIN_FILENO, &input) != 0) return;
  if (S_ISREG(input.st_mode) || S_ISBLK(input.st_mode)) {
    kind_ = Kind::file;
    offset_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  } else if (S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)) {
    kind_ = Kind::stream;
    writer_had_left_ = writer_has_left();
    waiting_bytes_ = bytes_waiting();
    // While more can arrive, counting bytes proves nothing, but the kernel reports reads from a pipe.
    if (writer_had_left_ || !S_ISFIFO(input.st_mode)) return;
    reads_.reset(inotify_init1(IN_CLOEXEC));
    if (inotify_add_watch(reads_.get(), "/proc/self/fd/0", IN_ACCESS | IN_ONESHOT) < 0) reads_.reset();
  }
}

StdinGuard::~StdinGuard() { close_in_background(std::move(reads_)); }

bool StdinGuard::rewind() {
  if (kind_ == Kind::file) return lseek(STDIN_FILENO, offset_, SEEK_SET) == offset_;
  if (kind_ == Kind::harmless) return true;
  if (bytes_waiting() < waiting_bytes_) return false;
  if (reads_) return !wait_readable(reads_.get(), 0);
  // Reads can't be seen here, so a writer that has finished since may have sent something.
  return writer_had_left_ || !writer_has_left();
}

}  // namespace gpurun
