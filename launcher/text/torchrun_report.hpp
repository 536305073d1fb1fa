#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace gpurun {

/// One rank's end, as torchrun reports it.
struct RankExit {
  std::optional<int> rank;
  std::optional<int> local_rank;
  std::optional<int> pid;
  std::string host;
  int code = 0;  ///< Negative for a signal.
  /// torchrun itself ended this rank, after another had failed.
  bool by_launcher = false;
  /// It is the one that torchrun saw fail first.
  bool first = false;
};

/// Reads torchrun's own account of a failure: its log lines, and the box in `ChildFailedError`.
class TorchrunReport {
 public:
  static Strings triggers();

  /// Returns an exit when `text`, a trimmed line without its prefix, completes one.
  std::optional<RankExit> read(std::string_view text);
  /// The rank whose entry in the box is being read.
  [[nodiscard]] std::optional<int> current_rank() const { return entry_.rank; }

 private:
  RankExit entry_;
  bool in_root_cause_ = false;
  std::set<int> signalled_pids_;
};

}  // namespace gpurun
