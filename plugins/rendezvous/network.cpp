#include "network.hpp"

#include <fmt/format.h>

#include <arpa/inet.h>
#include <netdb.h>
#include <poll.h>
#include <pwd.h>
#include <sys/vfs.h>

#include <cstring>
#include <gpurun/interfaces.hpp>
#include <gpurun/procfs.hpp>
#include <map>
#include <set>

namespace gpurun::rendezvous {

int free_port() {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{.sin_family = AF_INET};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  const bool bound = bind(listener, generic, size) == 0 && getsockname(listener, generic, &size) == 0;
  close(listener);
  return bound ? ntohs(address.sin_port) : 0;
}

std::optional<PortHolder> find_holder(int observer, int port) {
  const auto sockets = plugin::tcp_sockets(observer);
  const auto listener = std::ranges::find_if(
      sockets, [&](const auto& socket) { return socket.listens && socket.local_port == port; });
  if (listener == sockets.end()) return std::nullopt;
  // A connection gets its inode when it is accepted.
  std::set<bool> accepted;
  for (const auto& socket : sockets) {
    if (socket.is_connected && socket.local_port == port) accepted.insert(socket.inode != "0");
  }
  const bool is_deaf = accepted == std::set{false};
  for (const int pid : plugin::numbered_entries("/proc")) {
    if (plugin::holds_socket(pid, *listener)) return PortHolder{pid, plugin::describe_process(pid), is_deaf};
  }
  const passwd* const user = getpwuid(listener->uid);
  return PortHolder{-1, "a process of user " +
                            (user == nullptr ? std::to_string(listener->uid) : std::string(user->pw_name))};
}

bool PortHolder::may_be_a_store() const {
  const std::string libraries = plugin::process_file(pid, "maps");
  return libraries.empty() || libraries.find("libtorch") != std::string::npos;
}

bool is_this_host(const std::string& host) {
  const plugin::Addresses target = plugin::resolve(host, "1");
  const std::string address = target ? plugin::address_text(target->ai_addr) : "";
  return address.starts_with("127.") || plugin::interfaces_by_address().contains(address);
}

std::string probe(const std::string& host, const std::string& port) {
  constexpr int patience_ms = 1000;
  const plugin::Addresses target = plugin::resolve(host, port);
  if (!target) return fmt::format("no such name: {} does not resolve", host);
  pollfd link{socket(target->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), POLLOUT, 0};
  int error = connect(link.fd, target->ai_addr, target->ai_addrlen) == 0 ? 0 : errno;
  socklen_t size = sizeof error;
  if (error == EINPROGRESS && poll(&link, 1, patience_ms) > 0)
    getsockopt(link.fd, SOL_SOCKET, SO_ERROR, &error, &size);
  // A store never speaks first. Nothing is sent, since a wrong byte can bring one down.
  link.events = POLLIN;
  const bool speaks_first = error == 0 && poll(&link, 1, patience_ms / 4) > 0;
  close(link.fd);
  if (error == ECONNREFUSED) return "connection refused: nothing listens there";
  if (error == EINPROGRESS) return "no answer: the host is down, or a firewall is in the way";
  if (error != 0) return std::string("no answer: ") + std::strerror(error);
  return speaks_first ? "something listens there, but it is not a store"
                      : "something accepts connections there";
}

std::optional<std::string> local_file_system(const std::string& path) {
  static const std::map<unsigned long, std::string> local_types{
      {0xEF53, "ext4"},      {0x58465342, "XFS"},       {0x9123683E, "Btrfs"},
      {0x01021994, "tmpfs"}, {0x794C7630, "overlayfs"}, {0x2FC12FC1, "ZFS"}};
  struct statfs status {};
  if (statfs(path.substr(0, path.rfind('/') + 1).c_str(), &status) != 0) return std::nullopt;
  const auto type = local_types.find(static_cast<unsigned long>(status.f_type));
  return type == local_types.end() ? std::nullopt : std::optional(type->second);
}

}  // namespace gpurun::rendezvous
