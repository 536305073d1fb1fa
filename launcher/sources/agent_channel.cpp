#include "sources/agent_channel.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/files.hpp"
#include "process/scratch_folder.hpp"
#include "sources/agent_record.hpp"

namespace gpurun {
namespace {

/// A path that starts with `@` is a name without a file, as /proc/net/unix spells it.
Descriptor open_socket(const std::string& path, int flags, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t size =
      offsetof(sockaddr_un, sun_path) + path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  Descriptor endpoint(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (endpoint &&
      attach(endpoint.get(), reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size)) != 0)
    return {};
  return endpoint;
}

std::string socket_name_prefix() { return fmt::format("@gpurun-{}-", geteuid()); }

ucred credentials_of(const Descriptor& socket) {
  ucred credentials{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = 0};
  socklen_t size = sizeof credentials;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size);
  return credentials;
}

}  // namespace

std::set<pid_t> find_gpuruns() {
  std::set<pid_t> pids;
  for (const auto& folder : find_scratch_folders()) pids.insert(owner_of_scratch_folder(folder));
  const std::string prefix = " " + socket_name_prefix();
  for (const auto& row : split(read_file("/proc/net/unix", 64U << 20U).value_or(""), '\n')) {
    if (const auto at = row.find(prefix); at != std::string::npos)
      pids.insert(to_int(row.substr(at + prefix.size())).value_or(0));
  }
  return pids;
}

Descriptor connect_to_gpurun(pid_t pid) {
  // The file is also in reach from another network namespace.
  Strings paths{fmt::format("{}{}", socket_name_prefix(), pid)};
  for (const auto& folder : find_scratch_folders()) {
    if (owner_of_scratch_folder(folder) == pid) paths.push_back(AgentChannel::path_in(folder));
  }
  for (const auto& path : paths) {
    // Anyone can take a name, and a container that shares /tmp has the same pids for other processes.
    Descriptor socket = open_socket(path, SOCK_NONBLOCK, connect);
    if (const ucred owner = credentials_of(socket); owner.uid == geteuid() && owner.pid == pid) return socket;
  }
  return {};
}

AgentChannel::AgentChannel(EventLoop& loop, const std::string& scratch_folder, Handler on_record)
    : loop_(loop), on_record_(std::move(on_record)) {
  if (scratch_folder.empty()) return;
  listeners_[0].socket = open_socket(path_in(scratch_folder), SOCK_NONBLOCK, bind);
  chmod(path_in(scratch_folder).c_str(), S_IRUSR | S_IWUSR);
  listeners_[1].socket =
      open_socket(fmt::format("{}{}", socket_name_prefix(), getpid()), SOCK_NONBLOCK, bind);
  for (Listener& listener : listeners_) {
    if (listen(listener.socket.get(), SOMAXCONN) != 0) listener.socket.reset();
    if (listener.socket) listen_on(listener);
  }
}

AgentChannel::AgentChannel(EventLoop& loop, Descriptor listener, Handler on_record)
    : loop_(loop), on_record_(std::move(on_record)) {
  listeners_[1].socket = std::move(listener);
  listen_on(listeners_[1]);
}

void AgentChannel::listen_on(Listener& listener) {
  listener.accepting = loop_.watch(listener.socket.get(), [this, &listener] { accept_peers(listener); });
}

void AgentChannel::accept_peers(Listener& listener) {
  while (Descriptor socket{accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    const ucred credentials = credentials_of(socket);
    // A name has no permissions.
    if (&listener != listeners_.data() && credentials.uid != geteuid()) continue;
    const int fd = socket.get();
    Peer& peer = peers_[fd];
    peer.socket = std::move(socket);
    peer.identity = {.kind = EventKind::process, .pid = credentials.pid};
    peer.watch = loop_.watch(fd, [this, fd] { read_peer(fd); });
    read_peer(fd);
  }
  // With no descriptors left the listener stays readable; try again later instead of spinning.
  if (errno != EMFILE && errno != ENFILE) return;
  listener.accepting = loop_.after(1, [this, &listener] { listen_on(listener); });
}

void AgentChannel::read_peer(int fd) {
  Peer& peer = peers_.at(fd);
  const bool is_open = peer.received.read_from(fd);
  while (const auto line = peer.received.next()) handle_line(peer, *line);
  if (is_open && !is_unknown(peer)) return;
  if (peer.purpose == "hello") handle_line(peer, R"({"kind": "gone"})");
  peers_.erase(fd);
}

void AgentChannel::handle_line(Peer& peer, const std::string& line) {
  const auto record = read_agent_line(line, peer.identity);
  if (!record) return;
  const Event& event = *record;
  peer.watches = peer.watches || event.text == "watching";
  if (peer.purpose.empty()) peer.purpose = event.text;
  if (!is_unknown(peer)) on_record_(observation_of(event));
}

void AgentChannel::drain() {
  for (Listener& listener : listeners_) {
    if (listener.socket) accept_peers(listener);
  }
  for (auto peer = peers_.begin(); peer != peers_.end();) read_peer((peer++)->first);
}

void AgentChannel::ask_agents(const std::string& request) {
  const std::string line = request + "\n";
  for (const auto& [fd, peer] : peers_) {
    if (peer.watches) send(fd, line.data(), line.size(), MSG_NOSIGNAL);
  }
}

bool AgentChannel::ask_agent(pid_t pid, const std::string& request) {
  const std::string line = request + "\n";
  return std::ranges::any_of(peers_, [&](const auto& entry) {
    return entry.second.watches && entry.second.identity.pid == pid &&
           send(entry.first, line.data(), line.size(), MSG_NOSIGNAL) > 0;
  });
}

void AgentChannel::answer_holder(pid_t pid, const std::string& text) {
  std::erase_if(peers_, [&](const auto& entry) {
    const bool is_it = entry.second.purpose == "hold" && entry.second.identity.pid == pid;
    if (is_it) write_all(entry.first, text);
    // Its next start has the same pid, and must not be taken for gone.
    return is_it || (!text.empty() && entry.second.identity.pid == pid);
  });
}

void AgentChannel::answer_inspectors(const std::string& text) {
  std::erase_if(peers_, [&](const auto& entry) {
    const bool inspects = entry.second.purpose == "inspect";
    if (inspects) send(entry.first, text.data(), text.size(), MSG_NOSIGNAL);
    return inspects;
  });
}

}  // namespace gpurun
