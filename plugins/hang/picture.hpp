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
  /// The same for the DataLoader's worker, or the thread, that it waits for.
  plugin::Strings worker_stack;
  /// The group that it waits in, if it does, its collective, and its members, if not all ranks.
  std::optional<std::string> group;
  std::string operation;
  std::set<int> members;
  /// It stands still, and waits in one of these groups if a peer there is behind.
  plugin::Strings waits_if_ahead;
  /// The groups whose last operation is unfinished, and has the number that their last collective has.
  plugin::Strings unfinished;
  /// `group` was worked out from those two.
  bool is_wait_inferred = false;
  /// It uses a processor without moving, as a thread that waits for its GPU does.
  bool spins = false;
  /// Unless it waits in a collective, it waits in a send or recv.
  bool in_transfer = false;
  bool in_debugger = false;
  /// Neither it nor its children have done any work since the sample before.
  bool is_still = false;
  /// What it is then known to wait for: "loader", "lock" or "thread", and the file or the thread's name.
  std::string waits_for;
  std::string awaited;

  int unanswered = 0;
  /// Its state as `ps` shows it, once it has missed samples. For another host's, 0 until its watcher says.
  char state = 0;
  /// Why it gives no answer, in words.
  std::string condition;
  /// Running time spent in its present wait.
  double waited = 0;

  /// In running time: its latest sample, the first with these counts and this stack, and the latest that
  /// showed it moving through a model.
  double sampled_at = 0;
  double here_since = 0;
  std::optional<double> ran_model_at;
  /// The longest that it stayed in an earlier place. What start-up took is forgotten once it trains.
  double longest_stay = 0;
  bool stay_is_from_startup = false;
  bool has_trained = false;
  /// For how long it has used no processor here, and the longest that it did so before.
  double idle_for = 0;
  double longest_idle = 0;
  /// Idle, and not in a sleep or a wait for input.
  bool is_blocked = false;

  /// Samples that a rank may miss before it counts as unable to answer.
  static constexpr int missed_samples = 2;
  [[nodiscard]] bool is_silent() const { return unanswered > missed_samples; }
  void take_sample(const plugin::Event& sample, double now);
  void begin_training();
  /// What its last sample said of a wait no longer holds.
  void forget_wait();
};

/// The ranks of one job, by pid.
using Ranks = std::map<int, Rank>;

/// "rank 3", or for a process that has no rank, "the job".
std::string name_of(const Rank& rank);
bool is_library_frame(const std::string& frame);
/// The innermost frame of the user's own code; empty if there is none.
std::string own_frame(const Rank& rank);
/// The rank that is most unlike the others.
const Rank& odd_rank(const Ranks& ranks);

/// Who waits for whom, with stacks grouped by equal frames and the odd rank first. It fits one screen.
plugin::Finding describe_hang(const Ranks& ranks);
/// The answer to `gpurun stacks`, as docs/hangs.md describes it.
std::string spell_inspection(const std::map<std::string, Ranks>& jobs, const Ranks& outside_groups);

/// The grouped stacks alone.
plugin::Strings describe_stacks(const Ranks& ranks);

}  // namespace gpurun::hang
