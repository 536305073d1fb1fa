#include "network.hpp"

#include <fmt/format.h>

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <poll.h>
#include <pwd.h>
#include <sys/vfs.h>

#include <cstring>
#include <gpurun/procfs.hpp>
#include <map>
#include <memory>
#include <set>

namespace gpurun::rendezvous {
namespace {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses resolve(const std::string& host, const std::string& port) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  return {getaddrinfo(host.c_str(), port.c_str(), &hints, &found) == 0 ? found : nullptr, freeaddrinfo};
}

std::string address_text(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text{};
  const bool is_ip = address != nullptr && (address->sa_family == AF_INET || address->sa_family == AF_INET6);
  if (is_ip) getnameinfo(address, sizeof(sockaddr_in6), text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

/// By address, for those that are up.
std::map<std::string, std::string> interfaces_by_address() {
  std::map<std::string, std::string> names;
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return names;
  for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
    const std::string address = address_text(entry->ifa_addr);
    if ((entry->ifa_flags & IFF_RUNNING) != 0 && !address.empty() && !address.starts_with("fe80"))
      names[address] = entry->ifa_name;
  }
  freeifaddrs(all);
  return names;
}

}  // namespace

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

std::vector<std::string> usable_interfaces() {
  std::vector<std::string> names;
  for (const auto& [address, name] : interfaces_by_address()) {
    const auto starts = [&name = name](const char* prefix) { return name.starts_with(prefix); };
    constexpr std::array virtual_prefixes{"docker", "virbr", "br-", "cni", "flannel"};
    if (name != "lo" && std::ranges::none_of(virtual_prefixes, starts) &&
        std::ranges::count(names, name) == 0)
      names.push_back(name);
  }
  return names;
}

std::string interface_towards(const std::string& host) {
  const Addresses target = resolve(host, "1");
  if (!target) return {};
  // Connecting a datagram socket only looks the route up.
  const int route = socket(target->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  sockaddr_in6 own{};
  socklen_t size = sizeof own;
  auto* const generic = reinterpret_cast<sockaddr*>(&own);
  const bool routed =
      connect(route, target->ai_addr, target->ai_addrlen) == 0 && getsockname(route, generic, &size) == 0;
  close(route);
  return routed ? interfaces_by_address()[address_text(generic)] : "";
}

bool is_this_host(const std::string& host) {
  const Addresses target = resolve(host, "1");
  const std::string address = target ? address_text(target->ai_addr) : "";
  return address.starts_with("127.") || interfaces_by_address().contains(address);
}

std::string probe(const std::string& host, const std::string& port) {
  constexpr int patience_ms = 1000;
  const Addresses target = resolve(host, port);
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
