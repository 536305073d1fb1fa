#include "run/endings.hpp"

#include <gpurun/procfs.hpp>

#include "diagnosis/root_cause.hpp"
#include "run/job_inspection.hpp"

namespace gpurun {
namespace {

/// Lets the tail of a pipeline, such as `tee`, finish on its own.
constexpr Seconds leftover_delay = 0.2;
constexpr Seconds noticeable_wait = 5;
constexpr Seconds announcement_delay = 5;
constexpr std::size_t most_named = 5;

Leftovers::Knowledge knowledge_of(const JobState& state) {
  Leftovers::Knowledge known{.stop_signal = state.stop_signal};
  for (const auto& [id, process] : state.processes) {
    if (!id.host.empty()) continue;
    known.torch_users.insert(id.pid);
    if (process.ended) continue;
    if (process.hello.is_nohuped) known.nohuped.insert(id.pid);
    // One rank of several is of no use by itself.
    if (process.hello.is_in_background) known.background[id.pid] = process.world <= 1;
    const Process* const parent = state.find({.pid = process.hello.parent});
    if (process.world > 1 && parent != nullptr && parent->ended) known.doomed.insert(id.pid);
  }
  return known;
}

}  // namespace

void Endings::carry_out(const Kill& kill, const JobState& state) {
  if (!kill.ranks.empty()) return end_ranks(kill, state);
  std::set<pid_t> doomed = state.script_launchers(true);
  for (const pid_t pid : state.live_ranks()) doomed.insert(pid);
  end_job({.grace = kill.grace}, state, doomed);
}

void Endings::end_ranks(const Kill& kill, const JobState& state) {
  settle_announcement(true);
  unannounced_ = kill.reason;
  announcement_timer_ = context_.loop.after(announcement_delay, [this] { settle_announcement(true); });

  // srun's tasks are not below it.
  const std::vector<ProcessInfo> own = job_.processes();
  for (const pid_t pid : kill.ranks) {
    if (state.find({.pid = pid}) != nullptr && !includes(own, pid) && runs_daemons_launcher(own))
      ::kill(pid, SIGTERM);
  }
  groups_.remove_if([](const JobEnding& group) { return group.is_done(); });
  const auto targets = [this, members = kill.ranks,
                        leftovers = Leftovers({.doomed = kill.ranks}, job_stdout_)]() mutable {
    std::vector<ProcessInfo> found;
    for (const ProcessInfo& process : job_.processes()) {
      if (members.contains(process.pid) || members.contains(process.parent)) found.push_back(process);
      if (members.contains(process.parent)) members.insert(process.pid);
    }
    // The job may run on for weeks, and these pids come round again.
    std::erase_if(members, [&](pid_t pid) { return !includes(found, pid); });
    return leftovers.to_end(found);
  };
  groups_.emplace_back(context_.loop, job_, JobEnding::Terms{.grace = kill.grace, .is_whole_job = false},
                       targets);
}

void Endings::settle_announcement(bool is_wanted) {
  std::optional<Finding> proof = std::exchange(unannounced_, std::nullopt);
  if (!proof || !is_wanted) return;
  complete(*proof);
  context_.console.show(*proof, {.action = "ended these ranks, and left the rest of the job alone"});
}

void Endings::end_job(const JobEnding::Terms& terms, const JobState& state, const std::set<pid_t>& doomed) {
  if (ending_) return;
  Leftovers::Knowledge known = knowledge_of(state);
  known.doomed.insert(doomed.begin(), doomed.end());
  if (!job_.status()) known.doomed.insert(job_.pid());
  // Only where the job failed by itself, and can't be started again beside what it left.
  const Policy& policy = context_.policy;
  known.spares_background = job_.status() && known.stop_signal == 0 && !policy.restartable &&
                            !policy.allows_rerun() &&
                            std::ranges::count(policy.entries, Action::retry, &PolicyEntry::action) == 0;
  known.spares_nothing = policy.end_leftovers;
  Leftovers& leftovers = leftovers_.emplace(std::move(known), job_stdout_);
  ending_.emplace(context_.loop, job_, terms,
                  [this, &leftovers] { return leftovers.to_end(job_.processes()); });
}

bool Endings::end_what_is_left(bool succeeded, const std::function<const JobState&()>& newest_state) {
  const Policy& policy = context_.policy;
  const bool stopped = context_.inbox.stop_signal() != 0;
  if (succeeded && !stopped && !policy.end_leftovers) return true;
  if (context_.loop.run_until([&] { return job_.is_gone(); }, leftover_delay)) return true;
  const bool on_a_timer = !stopped || policy.grace_is_users || ending_.has_value();
  end_job({.grace = policy.grace, .kills = on_a_timer}, newest_state());
  const int stops = context_.inbox.stop_count();
  const auto is_over = [&] {
    if (stopped && context_.inbox.stop_count() > stops) ending_->hurry();
    return job_.is_gone() || ending_->is_done() || gave_up();
  };
  if (!context_.loop.run_until(is_over, noticeable_wait) && !on_a_timer)
    context_.console.note("waiting for the job's other processes to end; send the signal again to kill them");
  context_.loop.run_until(is_over);
  if (job_.is_gone()) return true;
  const bool nothing_to_end = leftovers_->to_end(job_.processes()).empty();
  name_spared();
  const JobState& state = newest_state();
  return nothing_to_end && std::ranges::none_of(leftovers_->spared(), [&](const ProcessInfo& process) {
           return state.find({.pid = process.pid}) != nullptr;
         });
}

void Endings::name_spared() const {
  const std::vector<ProcessInfo>& spared = leftovers_->spared();
  Strings names;
  for (const ProcessInfo& process : spared) {
    if (!includes(spared, process.parent)) names.push_back(plugin::describe_process(process.pid));
  }
  if (names.empty()) return;
  const std::size_t unnamed = names.size() - std::min(names.size(), most_named);
  names.resize(names.size() - unnamed);
  context_.console.note(
      fmt::format("left running what the job had detached: {}{}; --end-leftovers would end that too",
                  join(names, ", "), unnamed > 0 ? fmt::format(" and {} more", unnamed) : ""));
}

}  // namespace gpurun
