#pragma once

#include <gpurun/plugin.hpp>
#include <set>

namespace gpurun::training {

/// Finds a loss or gradient norm that stays NaN: from the agent, or else in the lines that the job prints.
class TrainingDetector {
 public:
  explicit TrainingDetector(plugin::Host& host);
  void on_event(const plugin::Event& event);

 private:
  void on_line(const plugin::Event& line);
  void report(plugin::Finding finding);

  plugin::Host& host_;
  /// The ranks whose loss the agent has read, and found to be a number.
  std::set<int> sound_;
  /// -1 while steps can't be seen.
  double step_ = -1;
  /// The lines with a NaN that have followed each other closely.
  struct Streak {
    double last_line = 0;
    double first_step = -1;
    std::set<std::string> texts;
  };
  std::map<std::string, Streak> streaks_;
  bool has_reported_ = false;
};

}  // namespace gpurun::training
