#include "process/relay.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <array>
#include <atomic>

#include "base/error.hpp"

namespace gpurun {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{128} * 1024;
constexpr ssize_t trickle_bytes = 4096;
// More than a pseudo-terminal buffers, whose backlog can't be asked for.
constexpr int terminal_backlog_bytes = 256 * 1024;

std::atomic<bool> relays_frozen{false};
std::atomic<int> relays_in_transit{0};

bool is_pipe(int fd) {
  struct stat status {};
  return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

}  // namespace

class Relay::Pump {
 public:
  Pump(int source, int destination, Observer observer, std::function<void()> on_done, Writer writer)
      : source_(source),
        destination_(destination),
        source_is_pipe_(is_pipe(source)),
        destination_is_pipe_(is_pipe(destination)),
        destination_is_terminal_(isatty(destination) == 1),
        writer_(std::move(writer)),
        observer_(std::move(observer)),
        on_done_(std::move(on_done)),
        wake_(eventfd(0, EFD_CLOEXEC)) {
    if (!wake_) throw_errno("cannot make an event descriptor");
    fcntl(source_, F_SETFL, fcntl(source_, F_GETFL) | O_NONBLOCK);
  }

  void run() {
    while (is_open() && !finishing_) {
      is_busy_ = true;
      const ssize_t copied = copy_chunk();
      is_busy_ = false;
      if (copied == 0 && is_open()) wait_for_input();
      // Letting line-by-line output gather for a moment saves most of the wake-ups.
      if (copied > 0 && copied < trickle_bytes && source_is_pipe_) pause_briefly();
    }
    drain();
    done = true;
    if (on_done_ && !abandoned) on_done_();
  }

  void finish() {
    finishing_ = true;
    eventfd_write(wake_.get(), 1);
  }

  [[nodiscard]] bool has_caught_up() const { return done || (!wait_readable(source_, 0) && !is_busy_); }

  std::atomic<bool> done{false};
  std::atomic<bool> abandoned{false};
  std::atomic<bool> source_ended{false};
  std::atomic<bool> reader_left{false};
  std::atomic<bool> mid_line{false};
  std::atomic<int> write_error{0};

 private:
  [[nodiscard]] bool is_open() const { return !source_ended && !abandoned; }

  ssize_t copy_chunk() {
    ++relays_in_transit;
    if (relays_frozen) {
      --relays_in_transit;
      while (true) pause();
    }
    const ssize_t count = read(source_, buffer_.get(), chunk_bytes);
    // A pseudo-terminal ends with EIO.
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) source_ended = true;
    const std::string_view chunk(buffer_.get(), count > 0 ? static_cast<std::size_t>(count) : 0);
    const int error = writer_ && !chunk.empty() ? writer_(chunk) : write_all(destination_, chunk);
    --relays_in_transit;

    if (chunk.empty() || abandoned) return 0;
    mid_line = chunk.back() != '\n';
    if (error == EPIPE || error == ECONNRESET) {
      pass_on_closed_reader();
    } else if (error != 0) {
      // A job that outlives its terminal loses nothing that anyone could have read.
      if (!destination_is_terminal_) write_error = error;
      close_source();
    }
    if (observer_) observer_(chunk);
    return count;
  }

  void wait_for_input() {
    std::array<pollfd, 3> watched{
        {{source_, POLLIN, 0}, {wake_.get(), POLLIN, 0}, {destination_is_pipe_ ? destination_ : -1, 0, 0}}};
    poll(watched.data(), watched.size(), -1);
    if ((watched[2].revents & POLLERR) != 0) pass_on_closed_reader();
  }

  void pause_briefly() { wait_readable(wake_.get(), 1); }

  void pass_on_closed_reader() {
    reader_left = true;
    close_source();
  }

  void close_source() {
    source_ended = true;
    dup3(wake_.get(), source_, O_CLOEXEC);
  }

  /// Bounded, because a background process may write for ever.
  void drain() {
    int backlog = terminal_backlog_bytes;
    if (source_is_pipe_ && is_open()) ioctl(source_, FIONREAD, &backlog);
    for (ssize_t left = backlog, copied = 1; is_open() && left >= 0 && copied > 0; left -= copied) {
      copied = copy_chunk();
    }
  }

  int source_;
  int destination_;
  bool source_is_pipe_;
  bool destination_is_pipe_;
  bool destination_is_terminal_;
  Writer writer_;
  Observer observer_;
  std::function<void()> on_done_;
  Descriptor wake_;
  std::atomic<bool> finishing_{false};
  std::atomic<bool> is_busy_{false};
  // Left uninitialised, so that a quiet job never touches these pages.
  std::unique_ptr<char[]> buffer_ = std::make_unique_for_overwrite<char[]>(chunk_bytes);
};

Relay::Relay(int source, int destination, Observer observer, std::function<void()> on_done, Writer writer)
    : pump_(std::make_shared<Pump>(source, destination, std::move(observer), std::move(on_done),
                                   std::move(writer))),
      thread_([pump = pump_] { pump->run(); }) {}

Relay::~Relay() {
  if (done()) {
    thread_.join();
    return;
  }
  pump_->abandoned = true;
  pump_->finish();
  thread_.detach();
}

void Relay::finish() { pump_->finish(); }
bool Relay::done() const { return pump_->done; }
bool Relay::has_caught_up() const { return pump_->has_caught_up(); }
bool Relay::source_ended() const { return pump_->source_ended; }
bool Relay::reader_left() const { return pump_->reader_left; }
int Relay::write_error() const { return pump_->write_error; }
bool Relay::stopped_mid_line() const { return pump_->mid_line; }

void Relay::freeze_all() {
  relays_frozen = true;
  while (relays_in_transit > 0) poll(nullptr, 0, 1);
}

}  // namespace gpurun
