#include "cluster/channel_link.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <sstream>

#include "base/locations.hpp"
#include "process/spawn.hpp"

namespace gpurun {
namespace {

constexpr std::size_t max_unsent_bytes = 8U << 20U;
constexpr Seconds leaving_time = 1.2;

}  // namespace

ChannelLink::ChannelLink(EventLoop& loop, const Membership& membership,
                         std::function<void(const News&)> on_news)
    : loop_(loop), on_news_(std::move(on_news)) {
  DescriptorPair ends = make_socket_pair(SOCK_STREAM);
  const bool is_given = !membership.key_file.empty();
  const Spawned helper =
      spawn({.command = {"job-channel",
                         !membership.index       ? "either"
                         : membership.index == 0 ? "coordinator"
                                                 : "member",
                         is_given ? "given-key" : "make-key", is_given ? membership.key_file : own_key_file(),
                         join(membership.ports, ","), join(membership.hosts, ",")},
             .env = current_environment(),
             .descriptors = {{ends.theirs.get(), STDIN_FILENO},
                             {ends.theirs.get(), STDOUT_FILENO},
                             {ends.theirs.get(), STDERR_FILENO}},
             .executable = helpers_folder() + "/job-channel"});
  if (helper.error != 0) return;
  pid_ = helper.pid;
  socket_ = std::move(ends.ours);
  watch_ = loop.watch(socket_.get(), [this] { read_news(); });
}

ChannelLink::~ChannelLink() {
  watch_.reset();
  if (!socket_) return;
  flush();
  shutdown(socket_.get(), SHUT_WR);
  std::array<char, 4096> ignored{};
  const Seconds deadline = monotonic_now() + leaving_time;
  while (monotonic_now() < deadline) {
    if (wait_readable(socket_.get(), 100) && read(socket_.get(), ignored.data(), ignored.size()) <= 0) break;
  }
  end_child(pid_);
}

void ChannelLink::order(const std::string& line) {
  if (!socket_ || unsent_.size() > max_unsent_bytes) return;
  unsent_ += line + "\n";
  flush();
}

void ChannelLink::flush() {
  const ssize_t sent = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN) unsent_.clear();
  if (sent > 0) unsent_.erase(0, static_cast<std::size_t>(sent));
  flush_timer_ = unsent_.empty() ? nullptr : loop_.after(0.01, [this] { flush(); });
}

void ChannelLink::read_news() {
  using enum News::Kind;
  static const std::map<std::string, News::Kind> kinds{
      {"coordinating", coordinating}, {"joined", joined},     {"from", from},      {"lost", lost},
      {"unreached", unreached},       {"stranger", stranger}, {"problem", problem}};
  const bool is_open = received_.read_from(socket_.get());
  while (const auto line = received_.next()) {
    std::istringstream words(*line);
    std::string kind;
    words >> kind;
    if (!kinds.contains(kind)) continue;
    News news{kinds.at(kind)};
    if (news.kind == joined || news.kind == from || news.kind == lost) words >> news.connection;
    std::getline(words >> std::ws, news.text);
    on_news_(news);
  }
  if (is_open) return;
  watch_.reset();
  socket_.reset();
  on_news_({closed});
}

}  // namespace gpurun
