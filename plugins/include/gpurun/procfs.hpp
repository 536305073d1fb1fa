// Header-only helpers for plugins that look at processes and their sockets, without disturbing either.
#pragma once

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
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

/// The entries of `cmdline` or `environ`.
inline std::vector<std::string> process_words(int pid, const std::string& name) {
  std::vector<std::string> words;
  std::istringstream text(process_file(pid, name));
  for (std::string word; std::getline(text, word, '\0');) words.push_back(word);
  return words;
}

inline std::string last_component(const std::string& path) { return path.substr(path.rfind('/') + 1); }

/// Where a Python command has its script or module. 0 for `python -c`, and for any other program.
inline std::size_t python_script_index(const std::vector<std::string>& words) {
  // A process that has retitled itself has all its arguments in the first word.
  if (words.empty() || words[0].find(' ') != std::string::npos ||
      last_component(words[0]).rfind("python", 0) != 0)
    return 0;
  for (std::size_t i = 1; i < words.size() && !words[i].empty() && words[i] != "-"; ++i) {
    const std::string& word = words[i];
    if (word[0] != '-') return i;
    const std::size_t letter = word[1] == '-' ? std::string::npos : word.find_first_of("cmWX");
    if (letter == std::string::npos) continue;
    const bool value_follows = letter + 1 == word.size();
    if (word[letter] == 'c') return 0;
    if (word[letter] == 'm') return value_follows && i + 1 < words.size() ? i + 1 : 0;
    if (value_follows) ++i;
  }
  return 0;
}

/// "sshd" or "python train.py": how to name another process, whose arguments may hold secrets.
inline std::string program_name(int pid) {
  const std::vector<std::string> words = process_words(pid, "cmdline");
  std::string name = process_file(pid, "comm");
  if (!name.empty()) name.pop_back();
  // PyTorch renames its main thread, so the first word says more.
  if (const std::size_t script = python_script_index(words); script != 0)
    name = last_component(words[0]) + " " + last_component(words[script]);
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  return name;
}

/// "pid 4242 (python train.py)"
inline std::string describe_process(int pid) {
  const std::string name = program_name(pid);
  return "pid " + std::to_string(pid) + (name.empty() ? "" : " (" + name + ")");
}

/// For comparing, never for showing: see `program_name`.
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
