#include "process/job_output.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>

#include "process/inherited_state.hpp"
#include "process/keeper.hpp"

namespace gpurun {
namespace {

/// Room for a burst of output while the relay is busy, well within a user's allowance for pipes.
constexpr int pipe_bytes = 256 * 1024;

bool is_writable_stream(int fd) {
  return InheritedState::get().was_open(fd) && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

bool is_same_file(int fd, const struct stat& file) {
  struct stat own {};
  return fstat(fd, &own) == 0 && own.st_dev == file.st_dev && own.st_ino == file.st_ino;
}

bool share_a_destination(int a, int b) {
  // /dev/tty and /dev/pts/N are two files for one terminal.
  unsigned terminal_a = 0;
  unsigned terminal_b = 0;
  if (ioctl(a, TIOCGDEV, &terminal_a) == 0 && ioctl(b, TIOCGDEV, &terminal_b) == 0)
    return terminal_a == terminal_b;
  struct stat second {};
  return fstat(b, &second) == 0 && is_same_file(a, second);
}

bool is_file_at(int fd, const std::string& path) {
  struct stat file {};
  return stat(path.c_str(), &file) == 0 && is_same_file(fd, file);
}

}  // namespace

bool is_own_output(const std::string& path) {
  return is_file_at(STDOUT_FILENO, path) || is_file_at(STDERR_FILENO, path);
}

JobOutput::JobOutput(const ObserverFactory& make_observer, const std::function<void()>& wake) {
  const bool has_out = is_writable_stream(STDOUT_FILENO);
  const bool has_err = is_writable_stream(STDERR_FILENO);
  if (has_out && has_err && share_a_destination(STDOUT_FILENO, STDERR_FILENO)) {
    add({STDOUT_FILENO, STDERR_FILENO}, "output", make_observer, wake);
    return;
  }
  if (has_out) add({STDOUT_FILENO}, "stdout", make_observer, wake);
  if (has_err) add({STDERR_FILENO}, "stderr", make_observer, wake);
}

JobOutput::JobOutput(const std::vector<Route>& routes, const std::function<void()>& wake) {
  for (const auto& [source, destination] : routes) {
    channels_.push_back({{destination},
                         {Descriptor(source), Descriptor()},
                         nullptr,
                         std::make_unique<Relay>(source, destination, nullptr, wake)});
  }
}

void JobOutput::add(std::vector<int> streams, const std::string& name, const ObserverFactory& make_observer,
                    const std::function<void()>& wake) {
  const int destination = streams.back();
  struct stat status {};
  fstat(destination, &status);
  if (!S_ISREG(status.st_mode)) {
    // Any other device goes to the job itself. What it sends to /dev/null may be all that says why it failed.
    const bool is_relayed = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
                            isatty(destination) == 1 || is_file_at(destination, "/dev/null");
    if (is_relayed) add_channel(std::move(streams), make_observer(name, true), wake);
    return;
  }
  // What a gpurun inside another's job writes is the other's output too.
  auto log = std::make_shared<SharedLog>(destination, enclosing_gpurun());
  if (!log->claim()) {
    return add_channel(std::move(streams), make_observer(name, true), wake,
                       [log](std::string_view bytes) { return log->write(bytes); });
  }
  if (log->reader() < 0) return;
  files_.push_back({destination, std::make_unique<FileFollower>(
                                     std::move(log), make_observer(name, true),
                                     [make_observer, name] { return make_observer(name, false); }, wake)});
}

void JobOutput::add_channel(std::vector<int> streams, const Relay::Observer& observer,
                            const std::function<void()>& wake, Relay::Writer writer) {
  const int destination = streams.back();
  Channel channel{std::move(streams), {}, nullptr, nullptr};
  if (auto terminal = isatty(destination) == 1 ? open_terminal_like(destination) : std::nullopt) {
    channel.ends = std::move(*terminal);
    channel.mirror = std::make_shared<ModeMirror>(channel.ends.ours.get(), destination);
  } else {
    channel.ends = make_pipe();
    fcntl(channel.ends.ours.get(), F_SETPIPE_SZ, pipe_bytes);
  }
  if (channel.streams.front() == STDOUT_FILENO)
    job_stdout_ = process_link(getpid(), fmt::format("fd/{}", channel.ends.theirs.get()));
  const auto observe = [observer, mirror = channel.mirror](std::string_view bytes) {
    if (mirror) mirror->update();
    observer(bytes);
  };
  const auto on_done = [wake, mirror = channel.mirror] {
    if (mirror) mirror->update();
    wake();
  };
  channel.relay =
      std::make_unique<Relay>(channel.ends.ours.get(), destination, observe, on_done, std::move(writer));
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

bool JobOutput::has_caught_up() const {
  return std::ranges::all_of(files_, [](const File& file) { return file.follower->has_caught_up(); }) &&
         std::ranges::all_of(channels_,
                             [](const Channel& channel) { return channel.relay->has_caught_up(); });
}

void JobOutput::finish(bool failed) {
  for (auto& channel : channels_) channel.relay->finish();
  for (auto& file : files_) file.follower->finish(failed);
}

bool JobOutput::drained() const {
  return std::ranges::all_of(channels_, [](const Channel& channel) { return channel.relay->done(); }) &&
         std::ranges::all_of(files_, [](const File& file) { return file.follower->done(); });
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
  if (!files_.empty() && files_.back().stream == STDERR_FILENO)
    return files_.back().follower->stopped_mid_line();
  return !channels_.empty() && channels_.back().streams.back() == STDERR_FILENO &&
         channels_.back().relay->stopped_mid_line();
}

}  // namespace gpurun
