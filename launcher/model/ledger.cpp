#include "model/ledger.hpp"

#include <cmath>

#include "model/causes.hpp"

namespace gpurun {
namespace {

/// The clocks of a file server and of this host may differ a little.
constexpr Seconds clock_slack = 1;

/// When the work of the first step began, and when that of the last ended or was cut off.
struct Work {
  Seconds from = 0;
  Seconds to = 0;
  /// It then stood still until gpurun or a timeout ended it.
  bool ends_in_stall = false;
};

Work work_of(const RunRecord& run, const AttemptRecord& attempt) {
  const Seconds step = attempt.steps.seconds.value_or(0);
  Work work{.from = std::clamp(attempt.training.value_or(attempt.steps.last_at) - step, 0.0, attempt.seconds),
            .to = attempt.steps.last_at};
  if (const Checkpoint* const last = attempt.checkpoints.last_finished())
    work.to = std::max(work.to, last->finished.value_or(0));
  if (const auto& cause = attempt.diagnosis.cause) {
    work.ends_in_stall = cause->cause.starts_with("hang.") || cause->cause == "node.lost";
    // A rank that is killed does not tell of its last steps.
    constexpr Seconds between_samples = 5;
    Seconds failed_at = cause->time;
    // A launcher may take seconds to tell of it.
    for (const RankRecord& rank : attempt.ranks) {
      if (rank.ended > work.from) failed_at = std::min(failed_at, rank.ended.value_or(0));
    }
    if (!work.ends_in_stall) work.to = std::clamp(failed_at, work.to, work.to + step + between_samples);
  } else if (run.is_under_way(attempt)) {
    work.to += 2 * step;
  }
  work.to = std::clamp(work.to, work.from, attempt.seconds);
  return work;
}

/// Until when the attempt's work lives on: in a later attempt, or in the run's result.
Seconds kept_until(const RunRecord& run, std::size_t index, const Work& work) {
  const AttemptRecord& attempt = run.attempts[index];
  if (!attempt.diagnosis.cause && attempt.exit_code == 0) return work.to;
  Seconds kept = work.from;
  std::size_t next = index + 1;
  while (next < run.attempts.size() && !run.attempts[next].steps.count) ++next;
  const bool has_next = next < run.attempts.size();
  if (has_next && !has_resumed(run.attempts, next).value_or(true)) return kept;
  const auto& loaded = has_next ? run.attempts[next].checkpoints.loaded : std::nullopt;
  for (const Checkpoint& saved : attempt.checkpoints.saved) {
    // A newer one may have been set aside.
    const bool is_passed_over = loaded && attempt.started + saved.started > loaded->modified + clock_slack;
    if (saved.finished && !is_passed_over) kept = std::max(kept, *saved.finished);
  }
  return std::min(kept, work.to);
}

}  // namespace

std::optional<bool> has_resumed(const std::vector<AttemptRecord>& attempts, std::size_t index) {
  const auto& loaded = attempts[index].checkpoints.loaded;
  std::optional<bool> has_resumed;
  for (std::size_t earlier = 0; earlier < index; ++earlier) {
    const AttemptRecord& attempt = attempts[earlier];
    const Checkpoint* const last = attempt.checkpoints.last_finished();
    if (last == nullptr) continue;
    // By its time, a copy or a link counts too.
    const bool is_read =
        loaded && (loaded->modified >= attempt.started + attempt.training.value_or(0) - clock_slack ||
                   std::ranges::any_of(attempt.checkpoints.saved, [&](const Checkpoint& saved) {
                     return saved.finished && (loaded->path + "/").starts_with(saved.path + "/");
                   }));
    if (is_read) return true;
    if (!last->is_by_pattern) has_resumed = false;
  }
  return has_resumed;
}

std::vector<std::pair<std::string, Seconds>> Ledger::parts() const {
  return {{"productive", productive},
          {"startup", startup},
          {"checkpoint", checkpoint},
          {"lost", lost},
          {"stalled", stalled},
          {"between", between},
          {"other", other}};
}

Ledger ledger_of(const RunRecord& run) {
  Ledger ledger;
  ledger.has_steps =
      std::ranges::any_of(run.attempts, [](const AttemptRecord& one) { return one.steps.count.has_value(); });
  int saves = 0;
  bool follows_failure = false;
  for (std::size_t index = 0; index < run.attempts.size(); ++index) {
    const AttemptRecord& attempt = run.attempts[index];
    const AttemptRecord* const before = index == 0 ? nullptr : &run.attempts[index - 1];
    const Seconds gap =
        before == nullptr ? 0 : std::max(attempt.started - before->started - before->seconds, 0.0);
    ledger.total += gap + attempt.seconds;
    ledger.between += gap;
    const Work work = attempt.steps.count ? work_of(run, attempt) : Work{attempt.seconds, attempt.seconds};
    (ledger.has_steps ? ledger.startup : ledger.other) += work.from;
    if (follows_failure) ledger.cost_of_failures += gap + work.from;
    if (!attempt.steps.count) continue;

    const Seconds span = work.to - work.from;
    const Seconds saving = std::min(attempt.checkpoints.seconds, span);
    const Seconds stalled = std::min(attempt.stalled, span - saving);
    const Seconds kept = kept_until(run, index, work) - work.from;
    // Saves and stalls come before the last checkpoint, as far as they fit.
    const Seconds productive = std::max(kept - saving - stalled, 0.0);
    const Seconds lost = span - saving - stalled - productive;
    const Seconds rest = attempt.seconds - work.to;
    ledger.checkpoint += saving;
    ledger.stalled += stalled;
    ledger.productive += productive;
    ledger.lost += lost;
    (work.ends_in_stall ? ledger.stalled : ledger.other) += rest;
    saves += attempt.checkpoints.count;
    follows_failure = attempt.diagnosis.cause && !traits_of(attempt.diagnosis.cause->cause).is_stop;
    if (!follows_failure) continue;
    ++ledger.failures;
    ledger.cost_of_failures += lost + rest;
  }
  // Young's rule.
  if (ledger.failures > 0 && saves > 0 && ledger.checkpoint > 0)
    ledger.best_interval =
        std::sqrt(2 * ledger.checkpoint / saves * (ledger.productive + ledger.lost) / ledger.failures);
  return ledger;
}

}  // namespace gpurun
