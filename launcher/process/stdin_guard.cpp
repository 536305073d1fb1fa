#include "process/stdin_guard.hpp"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

namespace gpurun {
namespace {

int bytes_waiting() {
  int count = 0;
  ioctl(STDIN_FILENO, FIONREAD, &count);
  return count;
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

bool StdinGuard::rewind() {
  if (kind_ == Kind::file) return lseek(STDIN_FILENO, offset_, SEEK_SET) == offset_;
  if (kind_ == Kind::harmless) return true;
  if (bytes_waiting() < waiting_bytes_) return false;
  if (reads_) return !wait_readable(reads_.get(), 0);
  // Reads can't be seen here, so a writer that has finished since may have sent something.
  return writer_had_left_ || !writer_has_left();
}

}  // namespace gpurun
