#include "process/shared_log.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/text.hpp"

namespace gpurun {
namespace {

/// A write to the file and its entry in the ledger are one step. A gpurun that is suspended in between must
/// not hold up the others, so the wait is short.
void set_ledger_lock(int ledger, short type) {
  const struct flock whole { .l_type = type, .l_whence = SEEK_SET };
  constexpr int per_open_file =
      37;  // F_OFD_SETLK, which also keeps threads apart. An old glibc lacks the name.
  for (int tries = 0; fcntl(ledger, per_open_file, &whole) != 0 && errno == EAGAIN && tries < 100; ++tries)
    poll(nullptr, 0, 1);
}

}  // namespace

SharedLog::SharedLog(int stream, int circle) : stream_(stream) {
  struct stat file {};
  if (fstat(stream, &file) != 0 || !S_ISREG(file.st_mode)) return;
  reader_.reset(open(fmt::format("/proc/self/fd/{}", stream).c_str(), O_RDONLY | O_CLOEXEC));
  if (reader_)
    ledger_path_ = fmt::format("/tmp/gpurun-log-{}-{}-{}-{}", geteuid(), file.st_dev, file.st_ino, circle);
}

bool SharedLog::claim() {
  struct stat file {};
  for (int tries = 0; tries < 3 && !ledger_; ++tries) {
    Descriptor ledger = open_ledger(O_CREAT);
    if (!ledger) return true;
    if (flock(ledger.get(), LOCK_EX | LOCK_NB) != 0) return errno != EWOULDBLOCK;
    // The last owner may just have removed it.
    if (fstat(ledger.get(), &file) == 0 && file.st_nlink > 0 && ftruncate(ledger.get(), 0) == 0)
      ledger_ = std::move(ledger);
  }
  return true;
}

SharedLog::~SharedLog() {
  if (ledger_) unlink(ledger_path_.c_str());
}

Descriptor SharedLog::open_ledger(int flags) const {
  Descriptor ledger(open(ledger_path_.c_str(),
                         flags | O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR));
  struct stat status {};
  const bool is_ours = fstat(ledger.get(), &status) == 0 && S_ISREG(status.st_mode) &&
                       status.st_uid == geteuid() && status.st_nlink <= 1;
  return is_ours ? std::move(ledger) : Descriptor();
}

off_t SharedLog::look(std::vector<Range>& foreign) {
  if (!ledger_) return size();
  set_ledger_lock(ledger_.get(), F_WRLCK);
  const off_t end = size();
  std::vector<Range> listed(static_cast<std::size_t>(std::max<off_t>(lseek(ledger_.get(), 0, SEEK_END), 0)) /
                            sizeof(Range));
  if (!listed.empty() && pread(ledger_.get(), listed.data(), listed.size() * sizeof(Range), 0) > 0 &&
      ftruncate(ledger_.get(), 0) == 0)
    foreign.insert(foreign.end(), listed.begin(), listed.end());
  set_ledger_lock(ledger_.get(), F_UNLCK);
  return end;
}

int SharedLog::write(std::string_view bytes) {
  // By its path each time, since the owner may have changed. Closing it gives the lock back.
  const Descriptor ledger = open_ledger(0);
  if (!ledger) return write_all(stream_, bytes);
  set_ledger_lock(ledger.get(), F_WRLCK);
  off_t start = size();
  const int error = write_all(stream_, bytes);
  const auto length = static_cast<off_t>(bytes.size());
  if (const off_t grown = size() - start; grown != length) {
    // The owner's job wrote at the same time.
    constexpr off_t longest_search = 16 << 20;
    std::string both(static_cast<std::size_t>(std::clamp<off_t>(grown, 0, longest_search)), '\0');
    const std::size_t place =
        pread(reader(), both.data(), both.size(), start) > 0 ? both.find(bytes) : both.npos;
    if (place == std::string::npos) return error;
    start += static_cast<off_t>(place);
  }
  const Range range{start, start + length};
  write_all(ledger.get(), {reinterpret_cast<const char*>(&range), sizeof range});
  return error;
}

}  // namespace gpurun
