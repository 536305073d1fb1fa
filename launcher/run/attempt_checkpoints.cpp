// The part of an attempt that depends on the job's checkpoints.

#include <csignal>

#include "base/files.hpp"
#include "diagnosis/checkpoints.hpp"
#include "run/attempt.hpp"
#include "slurm/scontrol.hpp"

namespace gpurun {
namespace {

/// Frameworks make a step or two to set an optimizer up before they load its state.
constexpr long steps_to_resume = 3;

}  // namespace

bool Attempt::guards_checkpoints() const {
  return !context_.policy.observe &&
         context_.policy.entry_for("checkpoint.not-resumed").action == Action::kill &&
         std::ranges::any_of(context_.earlier_attempts(), [](const AttemptRecord& attempt) {
           return attempt.checkpoints.last_finished() != nullptr;
         });
}

void Attempt::check_resumption(const Observation& observation) {
  const bool is_due = state().steps.count >= steps_to_resume ||
                      (state().steps.count && std::holds_alternative<seen::Saving>(observation.what));
  if (!is_due || context_.earlier_attempts().empty() || std::exchange(has_checked_resumption_, true)) return;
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
  if (!kill.ranks.empty() || kill.cuts_saves || !state().is_saving()) return kill_now(kill);
  after_save_ = kill;
  timers_.save = context_.loop.after(context_.policy.grace, [this] {
    if (after_save_) kill_now(*std::exchange(after_save_, std::nullopt));
  });
}

void Attempt::follow_saves() {
  if (state().is_saving()) return;
  if (after_save_) kill_now(*std::exchange(after_save_, std::nullopt));
  const Checkpoint* const last = state().saves.record.last_finished();
  if (saving_for_limit_ && last != nullptr &&
      (last->started >= *saving_for_limit_ ||
       (context_.policy.save_signal.empty() && last->finished >= *saving_for_limit_)))
    stop_for_time_limit(context_.policy.grace);
}

void Attempt::await_time_limit() {
  const Seconds lead = context_.policy.save_before.value_or(0);
  const bool is_batch_job = spec_.variable("ENVIRONMENT") == "BATCH" && spec_.env.contains("SLURM_JOB_ID");
  // Slurm is asked again when the time has come, since an admin may have raised the limit.
  const std::optional<Seconds> left = is_batch_job ? time_left_of(scontrol_job_id(spec_)) : std::nullopt;
  if (!left) {
    if (noted_.emplace("--save-before", false).second)
      context_.console.note("--save-before does nothing here: Slurm shows no batch job with a time limit");
    constexpr Seconds next_try = 60;
    if (is_batch_job) timers_.time_limit = context_.loop.after(next_try, [this] { await_time_limit(); });
  } else if (*left > lead + 1) {
    timers_.time_limit = context_.loop.after(*left - lead, [this] { await_time_limit(); });
  } else {
    prepare_for_time_limit(*left);
  }
}

void Attempt::prepare_for_time_limit(Seconds left) {
  if (context_.policy.observe)
    return context_.console.note(
        "would have the job save for its time limit now, but the policy only observes");
  // Enough to end the job and requeue it, if no checkpoint comes.
  const Seconds margin = std::min(20.0, context_.policy.save_before.value_or(0) / 3);
  const auto give_up = [this, margin] { stop_for_time_limit(margin / 2); };
  // A job that is still starting has no handler yet, and would die of the signal.
  const bool is_starting = state().ranks_have_agent() && !state().training_since;
  if (is_starting && left > margin) {
    timers_.time_limit = context_.loop.after(1, [this, left] { prepare_for_time_limit(left - 1); });
    return;
  }
  saving_for_limit_ = watch_->now();
  timers_.time_limit = context_.loop.after(std::max(left - margin, 0.0), give_up);
  const std::optional<int> signal = save_signal_named(context_.policy.save_signal);
  if (!signal || is_starting) return;
  // Launchers die of most signals, or end their ranks.
  std::set<pid_t> ranks;
  for (const auto& [id, process] : state().processes) {
    if (!process.ended && (process.called || process.training) && (id.host.empty() || !state().members))
      ranks.insert(process.number);
  }
  for (const pid_t pid : ranks.empty() ? job_.find_ranks() : std::vector(ranks.begin(), ranks.end())) {
    if (!plugin::is_remote(pid)) kill(pid, *signal);
  }
  if (hosts_) hosts_->signal(ranks, *signal);
}

void Attempt::stop_for_time_limit(Seconds grace) {
  kill_now({.reason = finding_for_time_limit(state().saves.record, saving_for_limit_.value_or(0)),
            .grace = grace,
            .is_for_time_limit = true});
}

}  // namespace gpurun
