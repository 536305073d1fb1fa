// Header-only helpers for plugins that look at processes and their sockets, without disturbing either.
#pragma once

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace gpurun::plugin {

/// Empty if the process is gone, or not ours to read.
inline std::string process_file(int pid, const std::string& name) {
  std::ostringstream text;
  text << std::ifstream("/proc/" + std::to_string(pid) + "/" + name).rdbuf();
  return text.str();
}

inline std::vector<int> numbered_entries(const std::string& folder) {
  std::vector<int> numbers;
  DIR* const listing = opendir(folder.c_str());
  if (listing == nullptr) return numbers;
  while (const dirent* entry = readdir(listing)) {
    if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9') numbers.push_back(std::stoi(entry->d_name));
  }
  closedir(listing);
  return numbers;
}

struct ProcessStatus {
  char state = '?';  ///< As `ps` shows it; '?' for a process that is gone.
  int parent = 0;
};

inline ProcessStatus process_status(int pid) {
  const std::string stat = process_file(pid, "stat");
  ProcessStatus status;
  if (!stat.empty()) std::istringstream(stat.substr(stat.rfind(')') + 1)) >> status.state >> status.parent;
  return status;
}

inline std::vector<int> children_of(int parent) {
  std::vector<int> children;
  for (const int pid : numbered_entries("/proc")) {
    if (process_status(pid).parent == parent) children.push_back(pid);
  }
  return children;
}

inline std::string command_line(int pid) {
  std::string words = process_file(pid, "cmdline");
  std::replace(words.begin(), words.end(), '\0', ' ');
  return words.substr(0, words.find_last_not_of(' ') + 1);
}

struct TcpSocket {
  int local_port = 0;
  int remote_port = 0;
  bool listens = false;
  bool is_connected = false;
  unsigned uid = 0;
  std::string inode;
};

/// The sockets in the network namespace of `pid`.
inline std::vector<TcpSocket> tcp_sockets(int pid) {
  const auto port_of = [](const std::string& address) {
    return std::stoi(address.substr(address.find(':') + 1), nullptr, 16);
  };
  std::vector<TcpSocket> sockets;
  std::istringstream table(process_file(pid, "net/tcp") + process_file(pid, "net/tcp6"));
  for (std::string row; std::getline(table, row);) {
    std::istringstream cells(row);
    const std::vector<std::string> cell{std::istream_iterator<std::string>(cells), {}};
    if (cell.size() < 10 || cell[0] == "sl") continue;
    sockets.push_back({port_of(cell[1]), port_of(cell[2]), cell[3] == "0A", cell[3] == "01",
                       static_cast<unsigned>(std::stoul(cell[7])), cell[9]});
  }
  return sockets;
}

inline bool holds_socket(int pid, const TcpSocket& socket) {
  const std::string folder = "/proc/" + std::to_string(pid) + "/fd/";
  const std::vector<int> descriptors = numbered_entries(folder);
  return std::any_of(descriptors.begin(), descriptors.end(), [&](int fd) {
    std::array<char, 64> target{};
    return readlink((folder + std::to_string(fd)).c_str(), target.data(), target.size() - 1) > 0 &&
           target.data() == "socket:[" + socket.inode + "]";
  });
}

}  // namespace gpurun::plugin
