#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "detect/finding_log.hpp"
#include "text/traceback_reader.hpp"

namespace gpurun {

/// Marks the errors that the job survived, by the training progress that it prints after them.
class SurvivalWatch {
 public:
  explicit SurvivalWatch(FindingLog& log) : log_(log) {}

  /// Starts, or for a repeat starts again, to look for progress after this finding. `part` is its line's
  /// place in a traceback.
  void follow(std::uint64_t order, double time, const TracebackLine& part = {});
  /// The log has dropped this finding.
  void forget(std::uint64_t order) { followed_.erase(order); }

  /// Takes any line that is no error and no part of one.
  void on_line(std::string_view text, std::optional<int> rank, double time);
  [[nodiscard]] bool is_following() const { return !followed_.empty(); }
  /// Progress in one file says nothing about an error in another.
  void stop() { followed_.clear(); }

 private:
  struct Followed {
    bool in_traceback;
    bool is_uncaught;
    double time;
    int steps = 0;
    std::optional<long> last_step;
    std::size_t progress_bytes = 0;
    /// A progress bar has begun since a process died, so it is not just the others going on.
    bool has_new_bar = false;
  };
  [[nodiscard]] static Survival judge(const Followed& followed, const Finding& finding, bool completed,
                                      double time);

  FindingLog& log_;
  /// By the order of the finding.
  std::map<std::uint64_t, Followed> followed_;
  int lines_left_ = 0;
};

}  // namespace gpurun
