// The part of an attempt that depends on the job's checkpoints.

#include <csignal>

#include "base/files.hpp"
#include "diagnosis/checkpoints.hpp"
#include "run/attempt.hpp"

namespace gpurun {

std::optional<long> Attempt::guarded_step() const {
  const bool guards =
      !context_.policy.observe && context_.policy.entry_for("checkpoint.not-resumed").action == Action::kill;
  return guards ? step_to_resume_by(context_.earlier_attempts()) : std::nullopt;
}

void Attempt::check_resumption(const Observation& observation) {
  if (!resume_by_ || !state().steps.count) return;
  const auto* const saving = std::get_if<seen::Saving>(&observation.what);
  if (state().steps.count < resume_by_ && (saving == nullptr || saving->is_results)) return;
  resume_by_.reset();
  // The rank that loads may be one that only another gpurun hears.
  if (uplink_ || (state().members && !hosts_)) return;
  std::vector<AttemptRecord> attempts = context_.earlier_attempts();
  attempts.push_back(watch_->record_so_far());
  const std::optional<Finding> finding = find_not_resumed(attempts, path_exists);
  if (!finding) return;
  if (finding->urgency == Urgency::none) return context_.console.note(finding->summary);
  watch_->detection()->add_finding(*finding);
}

void Attempt::kill_after_save(const Kill& kill) {
  if (after_save_ && !kill.cuts_saves) return;
  channel_.drain();  // The output may have overtaken the agent's word that a save has begun.
  if (!kill.ranks.empty() || kill.cuts_saves || !state().is_saving()) return kill_now(kill);
  after_save_ = kill;
  timers_.save = context_.loop.after(context_.policy.grace, [this] {
    if (after_save_) kill_now(*std::exchange(after_save_, std::nullopt));
  });
}

void Attempt::follow_saves() {
  if (after_save_ && !state().is_saving()) kill_now(*std::exchange(after_save_, std::nullopt));
  if (time_limit_ && is_running()) time_limit_->follow_saves();
}

void Attempt::signal_ranks(int signal) {
  // Launchers die of most signals, or end their ranks.
  std::set<pid_t> ranks;
  for (const auto& [id, process] : state().processes) {
    if (!process.ended && (process.called || process.training) && (id.host.empty() || !state().members))
      ranks.insert(process.number);
  }
  for (const pid_t pid : ranks.empty() ? job_.find_ranks() : std::vector(ranks.begin(), ranks.end())) {
    if (!plugin::is_remote(pid)) kill(pid, signal);
  }
  if (hosts_) hosts_->signal(ranks, signal);
}

}  // namespace gpurun
