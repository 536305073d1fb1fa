#include "process/job_ending.hpp"

#include <algorithm>

namespace gpurun {
namespace {

constexpr Seconds patience_after_kill = 30;

}  // namespace

JobEnding::JobEnding(EventLoop& loop, Job& job, const Terms& terms, Targets targets)
    : loop_(loop), job_(job), terms_(terms), targets_(std::move(targets)) {
  if (terms.first_is_told) told_.insert(job.pid());
  sweep();
}

void JobEnding::hurry() {
  if (killing_since_) return;
  killing_since_ = monotonic_now();
  sweep();
}

bool JobEnding::gave_up() const {
  return killing_since_ && monotonic_now() > *killing_since_ + patience_after_kill;
}

void JobEnding::sweep() {
  const Seconds elapsed = monotonic_now() - started_;
  if (terms_.kills && elapsed >= terms_.grace && !killing_since_) killing_since_ = monotonic_now();
  // A launcher that was stopped from outside is left to it: its ranks may be saving a checkpoint.
  const bool tell_everyone = terms_.kills && !terms_.first_is_told && elapsed >= terms_.grace / 2;

  const auto processes = targets_();
  is_done_ = processes.empty();
  std::set<pid_t> members;
  for (const auto& process : processes) members.insert(process.pid);
  for (const auto& process : processes) {
    if (killing_since_) {
      kill(process.pid, SIGKILL);
      continue;
    }
    const int group_signal = job_.group_stop_signal();
    const bool is_handling_stop =
        group_signal != 0 && process.group == getpgrp() && process.catches(group_signal);
    const bool is_due =
        !members.contains(process.parent) && (!is_handling_stop || elapsed >= terms_.grace / 2);
    if ((is_due || tell_everyone) && told_.insert(process.pid).second) {
      kill(process.pid, SIGTERM);
      if (process.state == 'T') kill(process.pid, SIGCONT);
    }
  }
  // Without /proc the first process is all that we know.
  if (processes.empty() && terms_.is_whole_job && !job_.status() &&
      (killing_since_ || told_.insert(job_.pid()).second)) {
    kill(job_.pid(), killing_since_ ? SIGKILL : SIGTERM);
  }
  if (is_done_ && (job_.status() || !terms_.is_whole_job)) return;
  Seconds pause = std::clamp(elapsed / 10, 0.02, 0.5);
  if (terms_.kills && !killing_since_) pause = std::min(pause, terms_.grace - elapsed);
  timer_ = loop_.after(pause, [this] { sweep(); });
}

}  // namespace gpurun
