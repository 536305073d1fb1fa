#include "run/endings.hpp"

#include <gpurun/procfs.hpp>

namespace gpurun {
namespace {

/// Lets the tail of a pipeline, such as `tee`, finish on its own.
constexpr Seconds leftover_delay = 0.2;
constexpr Seconds noticeable_wait = 5;
constexpr std::size_t most_named = 5;

}  // namespace

void Endings::end_group(const std::set<pid_t>& pids, Seconds grace) {
  groups_.remove_if([](const JobEnding& group) { return group.is_done(); });
  const auto targets = [this, members = pids,
                        leftovers = Leftovers({.doomed = pids}, job_stdout_)]() mutable {
    std::vector<ProcessInfo> found;
    for (const ProcessInfo& process : members.empty() ? found : job_.processes()) {
      if (members.contains(process.pid) || members.contains(process.parent)) found.push_back(process);
      if (members.contains(process.parent)) members.insert(process.pid);
    }
    // The job may run on for weeks, and these pids come round again.
    std::erase_if(members, [&](pid_t pid) { return std::ranges::count(found, pid, &ProcessInfo::pid) == 0; });
    return leftovers.to_end(found);
  };
  groups_.emplace_back(context_.loop, job_, JobEnding::Terms{.grace = grace, .is_whole_job = false}, targets);
}

void Endings::end_job(const JobEnding::Terms& terms, Leftovers::Knowledge known) {
  if (ending_) return;
  if (!job_.status()) known.doomed.insert(job_.pid());
  known.stop_signal = context_.inbox.stop_signal();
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

bool Endings::end_what_is_left(bool succeeded, const std::function<Leftovers::Knowledge()>& known) {
  const Policy& policy = context_.policy;
  const bool stopped = context_.inbox.stop_signal() != 0;
  if (succeeded && !stopped && !policy.end_leftovers) return true;
  if (context_.loop.run_until([&] { return job_.is_gone(); }, leftover_delay)) return true;
  const bool on_a_timer = !stopped || policy.grace_is_users || ending_.has_value();
  end_job({.grace = policy.grace, .kills = on_a_timer}, known());
  const int stops = context_.inbox.stop_count();
  const auto is_over = [&] {
    if (stopped && context_.inbox.stop_count() > stops) ending_->hurry();
    return job_.is_gone() || ending_->is_done() || gave_up();
  };
  if (!context_.loop.run_until(is_over, noticeable_wait) && !on_a_timer)
    note_("waiting for the job's other processes to end; send the signal again to kill them");
  context_.loop.run_until(is_over);
  if (job_.is_gone()) return true;
  const bool nothing_to_end = leftovers_->to_end(job_.processes()).empty();
  name_spared();
  const std::set<pid_t> torch_users = known().torch_users;
  return nothing_to_end && std::ranges::none_of(leftovers_->spared(), [&](const ProcessInfo& process) {
           return torch_users.contains(process.pid);
         });
}

void Endings::name_spared() const {
  const std::vector<ProcessInfo>& spared = leftovers_->spared();
  Strings names;
  for (const ProcessInfo& process : spared) {
    if (std::ranges::count(spared, process.parent, &ProcessInfo::pid) == 0)
      names.push_back(plugin::describe_process(process.pid));
  }
  if (names.empty()) return;
  const std::size_t unnamed = names.size() - std::min(names.size(), most_named);
  names.resize(names.size() - unnamed);
  note_(cat("left running what the job had detached: ", join(names, ", "),
            unnamed > 0 ? cat(" and ", unnamed, " more") : "", "; --end-leftovers would end that too"));
}

}  // namespace gpurun
