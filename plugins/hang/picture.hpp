#pragma once

#include <gpurun/plugin.hpp>
#include <set>

namespace gpurun::hang {

/// What is known of one rank, from its latest sample.
struct Rank {
  int rank = -1;
  int world = 0;
  std::string host;

  /// Each group's count of operations.
  std::map<std::string, long long> counts;
  /// `file:line in function`, the innermost first.
  plugin::Strings stack;
  /// The group that it waits in, if it does; its collective; and its members, if not all ranks.
  std::optional<std::string> group;
  std::string operation;
  std::set<int> members;
  /// It is blocked, but only a peer that is behind would show that it waits in a collective.
  bool waits_if_ahead = false;
  bool in_debugger = false;

  int unanswered = 0;
  /// Why it gives no answer, in words.
  std::string condition;
  /// Running time spent in its present wait.
  double waited = 0;

  void take_sample(const plugin::Event& sample);
};

/// The ranks of one job, by pid.
using Ranks = std::map<int, Rank>;

/// Decides the waits that only a comparison between ranks can show.
void resolve_waits(Ranks& ranks);

/// Who waits for whom, with stacks grouped by equal frames and the odd rank first. It fits one screen.
plugin::Finding describe_hang(const Ranks& ranks);
/// The grouped stacks alone.
plugin::Strings describe_stacks(const Ranks& ranks);

}  // namespace gpurun::hang
