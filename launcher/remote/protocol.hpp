#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/duration.hpp"
#include "base/text.hpp"
#include "model/event.hpp"

// What passes between the head, which is the gpurun in front of srun or mpirun, and its watchers on the other
// hosts. docs/architecture.md has the messages.

namespace gpurun {

inline constexpr const char* head_variable = "GPURUN_HEAD";
/// A watcher says something at least this often.
inline constexpr Seconds beat_interval = 1;

/// How the ranks' hosts find the head. It holds no secret. The agent's `watcher.py` reads it too.
struct HeadAddress {
  /// Tells this attempt from the user's other jobs, which have the same key.
  std::string token;
  std::string slurm_job;
  std::string host;
  Strings ports;
  /// gpurun itself, which becomes the watcher.
  std::string program;
  std::string key_file;

  [[nodiscard]] std::string spelled() const;
  static std::optional<HeadAddress> read(std::string_view text);
};

/// As few lines as the channel can carry them in. A record that fits no line is left out.
Strings pack(const std::vector<Event>& records);
std::vector<Event> unpack(std::string_view line);

}  // namespace gpurun
