#include "agent/agent_channel.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "agent/agent_record.hpp"
#include "base/text.hpp"

namespace gpurun {
namespace {

Descriptor open_socket(const std::string& path, int flags, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  Descriptor endpoint(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (endpoint && attach(endpoint.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return {};
  return endpoint;
}

}  // namespace

Descriptor connect_to_channel(const std::string& scratch_folder) {
  return open_socket(AgentChannel::path_in(scratch_folder), 0, connect);
}

AgentChannel::AgentChannel(EventLoop& loop, const std::string& scratch_folder, Handler on_record)
    : loop_(loop), on_record_(std::move(on_record)) {
  if (scratch_folder.empty()) return;
  listener_ = open_socket(path_in(scratch_folder), SOCK_NONBLOCK, bind);
  chmod(path_in(scratch_folder).c_str(), S_IRUSR | S_IWUSR);
  if (listener_ && listen(listener_.get(), SOMAXCONN) != 0) listener_.reset();
  if (listener_) accepting_ = loop_.watch(listener_.get(), [this] { accept_peers(); });
}

void AgentChannel::accept_peers() {
  while (Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    ucred credentials{};
    socklen_t size = sizeof credentials;
    getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size);
    const int fd = socket.get();
    Peer& peer = peers_[fd];
    peer.socket = std::move(socket);
    peer.identity = {.kind = EventKind::process, .pid = credentials.pid};
    peer.watch = loop_.watch(fd, [this, fd] { read_peer(fd); });
    read_peer(fd);
  }
  // With no descriptors left the listener stays readable; try again later instead of spinning.
  if (errno != EMFILE && errno != ENFILE) return;
  accepting_ =
      loop_.after(1, [this] { accepting_ = loop_.watch(listener_.get(), [this] { accept_peers(); }); });
}

void AgentChannel::read_peer(int fd) {
  Peer& peer = peers_.at(fd);
  std::array<char, 16384> block{};
  // More than a socket holds, yet bounded, so that a chatty peer can't starve the loop.
  for (int reads = 0; reads < 64; ++reads) {
    const ssize_t count = recv(fd, block.data(), block.size(), 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count <= 0) {
      if (!peer.inspects) handle_line(peer, R"({"kind": "gone"})");
      peers_.erase(fd);
      return;
    }
    peer.received.add({block.data(), static_cast<std::size_t>(count)});
    while (const auto line = peer.received.next()) handle_line(peer, *line);
  }
}

void AgentChannel::handle_line(Peer& peer, const std::string& line) {
  const auto record = read_agent_line(line, peer.identity);
  if (!record) return;
  const Event& event = *record;
  peer.watches = peer.watches || event.text == "watching";
  peer.inspects = peer.inspects || event.text == "inspect";
  on_record_(event);
}

void AgentChannel::drain() {
  if (listener_) accept_peers();
  for (auto peer = peers_.begin(); peer != peers_.end();) read_peer((peer++)->first);
}

void AgentChannel::ask_watchers(const std::string& request) {
  const std::string line = request + "\n";
  for (const auto& [fd, peer] : peers_) {
    if (peer.watches) send(fd, line.data(), line.size(), MSG_NOSIGNAL);
  }
}

void AgentChannel::answer_inspectors(const std::string& text) {
  std::erase_if(peers_, [&](const auto& entry) {
    if (entry.second.inspects) send(entry.first, text.data(), text.size(), MSG_NOSIGNAL);
    return entry.second.inspects;
  });
}

}  // namespace gpurun
