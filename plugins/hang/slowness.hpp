#pragma once

#include <gpurun/plugin.hpp>

namespace gpurun::hang {

/// Finds the rank that the others wait for at each step. All ranks' steps take equally long, so it is the one
/// that spends the least of them in collectives.
class SlowRankWatch {
 public:
  void take_sample(const plugin::Event& sample);
  void forget(int pid) { ranks_.erase(pid); }
  /// `now` is running time. Each incident is found once.
  std::optional<plugin::Finding> judge(double now);
  /// Some rank has been slow at the last look.
  [[nodiscard]] bool has_suspect() const { return suspect_ != 0; }

 private:
  /// Sums over typical steps, in which older ones weigh less and less.
  struct Pace {
    int rank = -1;
    std::string host;
    std::string throttle;
    double steps = 0;
    double squared_weights = 0;
    double seconds = 0;
    double syncing = 0;
    double syncing_squared = 0;
    /// By "phase file:line in function".
    std::map<std::string, double> places;

    [[nodiscard]] double mean() const { return syncing / steps; }
    [[nodiscard]] double variance_of_mean() const;
  };

  [[nodiscard]] plugin::Finding describe(const Pace& slow, double gap) const;

  std::map<int, Pace> ranks_;
  std::optional<double> began_at_;
  bool has_news_ = false;
  int suspect_ = 0;
  double suspect_since_ = 0;
  /// The rank of the incident under way, and when it was last seen to be slow.
  int named_ = 0;
  double named_seen_at_ = 0;
};

/// Finds that steps have become lastingly slower than they were.
class SlowJobWatch {
 public:
  /// `seconds` is the typical time of the last few steps.
  std::optional<plugin::Finding> take_step(double now, long long step, double seconds);

 private:
  /// Earlier step times, spread evenly over the run however long it gets.
  std::vector<double> earlier_;
  long long stride_ = 1;
  long long readings_ = 0;
  std::optional<double> began_at_;
  long long last_step_ = 0;
  struct Stretch {
    double began_at;
    long long first_step;
    double usual;
  };
  std::optional<Stretch> slow_;
};

}  // namespace gpurun::hang
