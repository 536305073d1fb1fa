#include "process/job_output.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>

#include "process/inherited_state.hpp"

namespace gpurun {
namespace {

/// Room for a burst of output while the relay is busy, well within a user's allowance for pipes.
constexpr int pipe_bytes = 256 * 1024;

bool is_writable_stream(int fd) {
  return InheritedState::get().was_open(fd) && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

bool share_a_destination(int a, int b) {
  // /dev/tty and /dev/pts/N are two files for one terminal.
  unsigned terminal_a = 0;
  unsigned terminal_b = 0;
  if (ioctl(a, TIOCGDEV, &terminal_a) == 0 && ioctl(b, TIOCGDEV, &terminal_b) == 0)
    return terminal_a == terminal_b;
  struct stat first {};
  struct stat second {};
  return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace

JobOutput::JobOutput(const ObserverFactory& make_observer, const std::function<void()>& wake) {
  const bool has_out = is_writable_stream(STDOUT_FILENO);
  const bool has_err = is_writable_stream(STDERR_FILENO);
  if (has_out && has_err && share_a_destination(STDOUT_FILENO, STDERR_FILENO)) {
    add_channel({STDOUT_FILENO, STDERR_FILENO}, make_observer("output"), wake);
    return;
  }
  if (has_out) add_channel({STDOUT_FILENO}, make_observer("stdout"), wake);
  if (has_err) add_channel({STDERR_FILENO}, make_observer("stderr"), wake);
}

JobOutput::JobOutput(const std::vector<Route>& routes, const std::function<void()>& wake) {
  for (const auto& [source, destination] : routes) {
    channels_.push_back({{destination},
                         {Descriptor(source), Descriptor()},
                         nullptr,
                         std::make_unique<Relay>(source, destination, nullptr, wake)});
  }
}

void JobOutput::add_channel(std::vector<int> streams, const Relay::Observer& observer,
                            const std::function<void()>& wake) {
  const int destination = streams.back();
  Channel channel{std::move(streams), {}, nullptr, nullptr};
  if (auto terminal = isatty(destination) == 1 ? open_terminal_like(destination) : std::nullopt) {
    channel.ends = std::move(*terminal);
    channel.mirror = std::make_shared<ModeMirror>(channel.ends.ours.get(), destination);
  } else {
    channel.ends = make_pipe();
    fcntl(channel.ends.ours.get(), F_SETPIPE_SZ, pipe_bytes);
  }
  const auto observe = [observer, mirror = channel.mirror](std::string_view bytes) {
    if (mirror) mirror->update();
    observer(bytes);
  };
  const auto on_done = [wake, mirror = channel.mirror] {
    if (mirror) mirror->update();
    wake();
  };
  channel.relay = std::make_unique<Relay>(channel.ends.ours.get(), destination, observe, on_done);
  channels_.push_back(std::move(channel));
}

std::vector<std::pair<int, int>> JobOutput::job_descriptors() const {
  std::vector<std::pair<int, int>> descriptors;
  for (const auto& channel : channels_) {
    for (const int stream : channel.streams) descriptors.emplace_back(channel.ends.theirs.get(), stream);
  }
  return descriptors;
}

void JobOutput::close_job_descriptors() {
  for (auto& channel : channels_) channel.ends.theirs.reset();
}

bool JobOutput::resize() {
  bool changed = false;
  for (const auto& channel : channels_)
    changed |= copy_terminal_size(channel.streams.back(), channel.ends.ours.get());
  return changed;
}

void JobOutput::finish() {
  for (auto& channel : channels_) channel.relay->finish();
}

bool JobOutput::drained() const {
  return std::ranges::all_of(channels_, [](const Channel& channel) { return channel.relay->done(); });
}

std::vector<JobOutput::Route> JobOutput::open_routes() const {
  std::vector<Route> routes;
  for (const auto& channel : channels_) {
    if (!channel.relay->source_ended()) routes.push_back({channel.ends.ours.get(), channel.streams.back()});
  }
  return routes;
}

bool JobOutput::reader_left() const {
  return std::ranges::any_of(channels_, [](const Channel& channel) { return channel.relay->reader_left(); });
}

int JobOutput::write_error() const {
  for (const auto& channel : channels_) {
    if (const int error = channel.relay->write_error()) return error;
  }
  return 0;
}

bool JobOutput::stderr_is_mid_line() const {
  return !channels_.empty() && channels_.back().streams.back() == STDERR_FILENO &&
         channels_.back().relay->stopped_mid_line();
}

}  // namespace gpurun
