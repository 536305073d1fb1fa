#include "ras.hpp"

#include <netdb.h>
#include <poll.h>

#include <chrono>
#include <gpurun/procfs.hpp>

namespace gpurun::hang {
namespace {

bool is_ours(int port, const std::vector<int>& pids) {
  return std::ranges::any_of(plugin::tcp_sockets(pids.at(0)), [&](const plugin::TcpSocket& socket) {
    return socket.listens && socket.local_port == port &&
           std::ranges::any_of(pids, [&](int pid) { return plugin::holds_socket(pid, socket); });
  });
}

int connect_to(const std::string& host, const std::string& port) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) return -1;
  int link = -1;
  for (const addrinfo* address = found; address != nullptr && link < 0; address = address->ai_next) {
    link = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const timeval patience{.tv_usec = 200'000};
    setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(link, address->ai_addr, address->ai_addrlen) != 0) close(std::exchange(link, -1));
  }
  freeaddrinfo(found);
  return link;
}

}  // namespace

std::string query_ras(const std::string& address, const std::vector<int>& pids) {
  const auto colon = address.rfind(':');
  const std::string port = colon == std::string::npos ? "28028" : address.substr(colon + 1);
  if (pids.empty() || !is_ours(plugin::integer_in(port, 0), pids)) return {};
  pollfd link{connect_to(colon == std::string::npos ? "localhost" : address.substr(0, colon), port), POLLIN,
              0};
  if (link.fd < 0) return {};
  const std::string request = "TIMEOUT 1\nSTATUS\n";
  send(link.fd, request.data(), request.size(), MSG_NOSIGNAL);
  std::string status;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  constexpr std::size_t longest_status = 1U << 20U;
  while (std::chrono::steady_clock::now() < deadline && status.size() < longest_status) {
    if (poll(&link, 1, 100) == 0) continue;
    std::array<char, 4096> block{};
    const ssize_t count = recv(link.fd, block.data(), block.size(), 0);
    if (count <= 0) break;
    status.append(block.data(), static_cast<std::size_t>(count));
  }
  close(link.fd);
  return status;
}

void add_ras_report(const std::string& status, plugin::Finding& finding) {
  constexpr int shown_lines = 6;
  constexpr std::array telling{"launched up to operation", "not launched any", "Missing communicator data",
                               "considered dead", "managed by process"};
  std::istringstream lines(status);
  int shown = 0;
  for (std::string line; shown < shown_lines && std::getline(lines, line);) {
    if (std::ranges::none_of(telling,
                             [&](const char* words) { return line.find(words) != std::string::npos; }))
      continue;
    finding.details.push_back("NCCL's RAS: " + line.substr(line.find_first_not_of(' ')));
    ++shown;
  }
}

}  // namespace gpurun::hang
