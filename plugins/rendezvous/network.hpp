#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpurun::rendezvous {

/// A port that is free now; 0 if there is none.
int free_port();

struct PortHolder {
  int pid = -1;  ///< -1 for another user's process.
  std::string description;
  /// Connections wait for it, and it has accepted none. Even a slow tunnel or proxy accepts at once.
  bool is_deaf = false;

  /// False if it is known to run no PyTorch.
  [[nodiscard]] bool may_be_a_store() const;
};

/// Who listens on `port` in the network namespace of `observer`.
std::optional<PortHolder> find_holder(int observer, int port);

/// Whether `host` names this machine. It may wait for a name server.
bool is_this_host(const std::string& host);
/// What a connection to the endpoint meets, in words. It may wait for some seconds.
std::string probe(const std::string& host, const std::string& port);

/// The type of the file system that holds `path`, if it is one that only this host sees.
std::optional<std::string> local_file_system(const std::string& path);

}  // namespace gpurun::rendezvous
