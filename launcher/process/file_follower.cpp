#include "process/file_follower.hpp"

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>

#include "base/duration.hpp"
#include "base/error.hpp"

namespace gpurun {
namespace {

constexpr off_t follower_block_bytes = off_t{32} * 1024;
/// By then the main thread has started the detectors, which would otherwise inherit our low priority.
constexpr int first_pause_ms = 60;
constexpr int shortest_pause_ms = 25;
constexpr int longest_pause_ms = 250;
constexpr Seconds longest_turn = 0.002;
constexpr Seconds time_to_catch_up = 2;
constexpr off_t tail_bytes = 4 << 20;
constexpr off_t unnoticed_bytes = off_t{256} * 1024;

}  // namespace

class FileFollower::Reader {
 public:
  Reader(std::shared_ptr<SharedLog> followed, Relay::Observer observer, AfterGap after_gap)
      : log(std::move(followed)),
        offset(log->size()),
        observer_(std::move(observer)),
        after_gap_(std::move(after_gap)) {
    if (!wake_) throw_errno("cannot make an event descriptor");
  }

  void run() {
    for (int pause = first_pause_ms; wait(pause);) {
      if (!std::exchange(is_nice_, true))
        setpriority(PRIO_PROCESS, static_cast<id_t>(syscall(SYS_gettid)), 10);
      const off_t before = offset;
      const off_t end = look();
      // A busy neighbour slows the job even from another core, so a flood is read in turns.
      const Seconds turn_ends = monotonic_now() + longest_turn;
      read_to(end, [&] { return finishing || monotonic_now() > turn_ends; });
      pause = offset != before ? shortest_pause_ms : std::min(2 * pause, longest_pause_ms);
    }
    const off_t end = look();
    if (!matters && end - offset > unnoticed_bytes) return;
    const Seconds deadline = monotonic_now() + time_to_catch_up;
    read_to(end, [&] { return monotonic_now() > deadline; });
    if (end - offset > tail_bytes) {
      offset = end - tail_bytes;
      observer_ = after_gap_();
    }
    read_to(end, [] { return false; });
  }

  void wake() { eventfd_write(wake_.get(), 1); }

  std::shared_ptr<SharedLog> log;
  std::atomic<off_t> offset;
  std::atomic<bool> matters{false};
  std::atomic<bool> finishing{false};
  std::atomic<bool> abandoned{false};
  std::atomic<bool> done{false};

 private:
  bool wait(int milliseconds) {
    eventfd_t ignored = 0;
    if (!finishing && wait_readable(wake_.get(), milliseconds)) eventfd_read(wake_.get(), &ignored);
    return !finishing;
  }

  off_t look() {
    std::erase_if(foreign_, [&](const SharedLog::Range& range) { return range.end <= offset; });
    next_foreign_ = 0;
    const off_t end = log->look(foreign_);
    if (end >= 0 && end < offset) {  // Someone has emptied the file.
      offset = 0;
      foreign_.clear();
    }
    return end;
  }

  void read_to(off_t end, const std::function<bool()>& is_late) {
    while (offset < end && !abandoned && !is_late()) {
      off_t limit = std::min(end, offset + follower_block_bytes);
      if (next_foreign_ < foreign_.size() && foreign_[next_foreign_].start <= offset) {
        offset = std::max(offset.load(), foreign_[next_foreign_++].end);
        continue;
      }
      if (next_foreign_ < foreign_.size()) limit = std::min(limit, foreign_[next_foreign_].start);
      block_.resize(static_cast<std::size_t>(limit - offset));
      const ssize_t count = pread(log->reader(), block_.data(), block_.size(), offset);
      if (count <= 0) return;
      observer_({block_.data(), static_cast<std::size_t>(count)});
      offset += count;
    }
  }

  Relay::Observer observer_;
  AfterGap after_gap_;
  Descriptor wake_{eventfd(0, EFD_CLOEXEC)};
  std::vector<SharedLog::Range> foreign_;
  std::size_t next_foreign_ = 0;
  std::string block_;
  bool is_nice_ = false;
};

FileFollower::FileFollower(std::shared_ptr<SharedLog> log, Relay::Observer observer, AfterGap after_gap,
                           std::function<void()> on_done)
    : reader_(std::make_shared<Reader>(std::move(log), std::move(observer), std::move(after_gap))),
      thread_([reader = reader_, on_done = std::move(on_done)] {
        reader->run();
        reader->done = true;
        if (!reader->abandoned) on_done();
      }) {}

FileFollower::~FileFollower() {
  reader_->abandoned = true;
  finish(false);
  // A read from a dead mount never returns.
  if (done()) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

void FileFollower::finish(bool matters) {
  reader_->matters = matters;
  reader_->finishing = true;
  reader_->wake();
}

bool FileFollower::done() const { return reader_->done; }

bool FileFollower::has_caught_up() const {
  if (reader_->offset >= reader_->log->size()) return true;
  reader_->wake();
  return false;
}

bool FileFollower::stopped_mid_line() const {
  char last = '\n';
  return pread(reader_->log->reader(), &last, 1, reader_->log->size() - 1) == 1 && last != '\n';
}

}  // namespace gpurun
