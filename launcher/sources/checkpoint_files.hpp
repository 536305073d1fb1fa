#pragma once

#include <future>

#include "model/checkpoints.hpp"
#include "model/observation.hpp"

namespace gpurun {

/// Gives each checkpoint that has been renamed, or whose folder has, its present path.
void follow_renames(Checkpoints& checkpoints);

/// Notices new checkpoints by a shell pattern. It looks from another thread, since a file system may stall.
class CheckpointPattern {
 public:
  explicit CheckpointPattern(std::string pattern);

  /// The newest match, once it has stopped changing, if that is news. Call it every few seconds.
  std::optional<seen::Saved> poll();
  /// The job is over: the same, without waiting for anything to settle.
  std::optional<seen::Saved> last_look();

 private:
  struct Match {
    std::string path;
    double modified = 0;
    std::uint64_t bytes = 0;
    std::uint64_t inode = 0;

    bool operator==(const Match&) const = default;
  };

  static Match newest_match(const std::string& pattern);
  std::optional<seen::Saved> tell(const Match& match);

  std::string pattern_;
  /// Only what changes after this is the job's own.
  double told_until_;
  Match last_seen_;
  std::future<Match> looking_;
};

}  // namespace gpurun
