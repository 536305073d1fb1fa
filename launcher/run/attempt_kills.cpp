// When gpurun itself ends the job, or a part of it.

#include "diagnosis/root_cause.hpp"
#include "run/attempt.hpp"

namespace gpurun {
namespace {

constexpr Seconds rendezvous_grace = 1;
constexpr Seconds time_to_hold = 2;
/// A job that ends with its ranks is announced once, as a whole.
constexpr Seconds announcement_delay = 5;

}  // namespace

void Attempt::kill_for(const std::optional<Finding>& reason) {
  const LauncherRecords& records = launchers_.records();
  const bool names_ranks = reason && !reason->pids.empty();
  std::set<pid_t> launchers = names_ranks ? records.launchers_of(reason->pids) : records.running();
  const bool may_be_saved = !reason || !reason->corrections.empty();
  if (postponed_ || !may_be_saved || !launchers_.ask_to_hold(launchers)) return carry_out(reason);
  postponed_ = {std::move(launchers), reason, context_.loop.after(time_to_hold, [this] {
                  const bool holds =
                      launchers_.is_holding() && overlap(postponed_->launchers, launchers_.members());
                  if (!holds) carry_out(std::exchange(postponed_, std::nullopt)->reason);
                })};
}

void Attempt::carry_out(const std::optional<Finding>& reason) {
  if (job_.status() || endings_.is_ending_job()) return;
  const RankRegistry& ranks = seen_->ranks();
  const Seconds grace = grace_for(reason ? reason->cause.starts_with("rendezvous.")
                                         : ranks.has_launcher() || ranks.ranks_have_agent());
  const bool is_about_some = reason && reason->urgency == Urgency::proof && !reason->pids.empty();
  const std::set<pid_t> pids = ranks.with_launchers(is_about_some ? reason->pids : std::vector<pid_t>());
  const bool is_all =
      !is_about_some || pids.contains(job_.pid()) || (!runs_script_ && seen_->launch().starts_ranks());
  if (is_all) {
    end_.kill_reason = reason;
    if (!reason) end_.stranded_at = seen_->now();
    Leftovers::Knowledge known = ranks.knowledge();
    for (const pid_t pid : ranks.live_ranks()) known.doomed.insert(pid);
    known.doomed.merge(launchers_.records().running());
    return endings_.end_job({.grace = grace}, std::move(known));
  }
  announce_ended_group();
  seen_->note_ended_group(*reason);
  endings_.end_group(pids, policy_.grace_is_users ? policy_.grace : rendezvous_grace);
  // srun's tasks are not below it.
  const std::vector<ProcessInfo> own = job_.processes();
  for (const pid_t pid : pids) {
    if (ranks.knows(pid) && std::ranges::count(own, pid, &ProcessInfo::pid) == 0 &&
        std::ranges::count(own, "srun", &ProcessInfo::name) > 0)
      kill(pid, SIGTERM);
  }
  ended_group_ = {*reason, pids, launchers_.records().launchers_of(reason->pids), seen_->now(),
                  context_.loop.after(announcement_delay, [this] { announce_ended_group(); })};
}

void Attempt::announce_ended_group() {
  if (!ended_group_ || !std::exchange(ended_group_->timer, nullptr)) return;
  Finding shown = ended_group_->proof;
  complete(shown);
  context_.console.say(context_.console.style().finding(
                           shown, {.action = "ended these ranks, and left the rest of the job alone"}),
                       output_.stderr_is_mid_line());
}

/// Ranks that never met have nothing to save, and a launcher inside a store call can't run its handler.
Seconds Attempt::grace_for(bool in_rendezvous) const {
  const bool nothing_to_save =
      in_rendezvous && !seen_->ranks().ranks_have_met() && !seen_->launch().may_be_remote();
  return nothing_to_save && !policy_.grace_is_users ? rendezvous_grace : policy_.grace;
}

}  // namespace gpurun
