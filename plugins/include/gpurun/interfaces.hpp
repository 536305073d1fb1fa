// Header-only helpers for plugins that look at this host's network interfaces.
#pragma once

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace gpurun::plugin {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

inline Addresses resolve(const std::string& host, const std::string& port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  return {getaddrinfo(host.c_str(), port.c_str(), &hints, &found) == 0 ? found : nullptr, freeaddrinfo};
}

inline std::string address_text(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text{};
  const bool is_ip = address != nullptr && (address->sa_family == AF_INET || address->sa_family == AF_INET6);
  if (is_ip) getnameinfo(address, sizeof(sockaddr_in6), text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

/// By address, for those that are up.
inline std::map<std::string, std::string> interfaces_by_address() {
  std::map<std::string, std::string> names;
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return names;
  for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
    const std::string address = address_text(entry->ifa_addr);
    if ((entry->ifa_flags & IFF_RUNNING) != 0 && !address.empty() && address.rfind("fe80", 0) != 0)
      names[address] = entry->ifa_name;
  }
  freeifaddrs(all);
  return names;
}

/// The interfaces that are up and have an address, without loopback and containers' bridges.
inline std::vector<std::string> usable_interfaces() {
  std::vector<std::string> names;
  for (const auto& [address, name] : interfaces_by_address()) {
    const auto starts = [&name = name](const char* prefix) { return name.rfind(prefix, 0) == 0; };
    constexpr std::array virtual_prefixes{"docker", "virbr", "br-", "cni", "flannel"};
    if (name != "lo" && std::none_of(virtual_prefixes.begin(), virtual_prefixes.end(), starts) &&
        std::count(names.begin(), names.end(), name) == 0)
      names.push_back(name);
  }
  return names;
}

/// The interface by which this host reaches `host`; empty if unknown. It sends nothing.
inline std::string interface_towards(const std::string& host) {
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

}  // namespace gpurun::plugin
