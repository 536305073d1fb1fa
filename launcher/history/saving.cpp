#include "history/saving.hpp"

#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/files.hpp"
#include "base/secrets.hpp"
#include "history/snapshots.hpp"
#include "views/json_report.hpp"

namespace gpurun {
namespace {

std::optional<RunRecord> find_earlier_start(const Policy& policy, const RunRecord& run) {
  std::error_code unknown;
  try {
    if (replaceable_file(policy.report) && std::filesystem::is_regular_file(policy.report, unknown)) {
      if (RunRecord earlier = load_report(policy.report); is_earlier_start(earlier, run)) return earlier;
    }
  } catch (const UserError&) {
    return History().find_requeued(run);
  }
  return History().find_requeued(run);
}

/// A gpurun that was killed, or whose node was lost, has left its last attempt only in its snapshot.
std::optional<RunRecord> with_cut_off_attempt(std::optional<RunRecord> earlier, const RunRecord& run) {
  std::optional<RunRecord> lost =
      find_snapshot([&](const RunRecord& one) { return is_earlier_start(one, run); });
  if (!lost || !lost->is_under_way(lost->attempts.back()) ||
      (earlier && earlier->attempts.back().number >= lost->attempts.back().number))
    return earlier;
  AttemptRecord& last = lost->attempts.back();
  last.exit_code = exit_status::signal_base + SIGKILL;
  last.diagnosis.cause = {.cause = "scheduler.stopped",
                          .summary = "gpurun was killed with the job, or its node was lost"};
  if (!earlier || earlier->id != lost->id) return lost;
  earlier->attempts.push_back(last);
  earlier->outcome = Outcome::running;
  return earlier;
}

}  // namespace

RunRecord open_record(const Policy& policy, const JobSpec& job, std::optional<int> member) {
  std::error_code deleted;
  RunRecord run{.command = job.command,
                .id = History::new_id(),
                .host = host_name(),
                .folder = std::filesystem::current_path(deleted),
                .slurm_job = job.variable("SLURM_JOB_ID"),
                .slurm_restarts = std::max(0, to_int(job.variable("SLURM_RESTART_COUNT")).value_or(0)),
                .member = member,
                .pid = getpid()};
  if (job.env.contains("SLURM_ARRAY_TASK_ID"))
    run.slurm_task =
        fmt::format("{}_{}", job.variable("SLURM_ARRAY_JOB_ID"), job.variable("SLURM_ARRAY_TASK_ID"));
  run.budget.other_starts = run.slurm_restarts;
  auto earlier =
      run.slurm_restarts > 0 ? with_cut_off_attempt(find_earlier_start(policy, run), run) : std::nullopt;
  if (!earlier) return run;
  const bool was_cut_off = earlier->outcome == Outcome::running;
  // A step that had succeeded is simply run again.
  if (earlier->outcome == Outcome::succeeded || earlier->outcome == Outcome::repaired ||
      (was_cut_off && earlier->attempts.back().exit_code == 0))
    return run;
  if (!earlier->id.empty()) run.id = earlier->id;
  run.attempts = std::move(earlier->attempts);
  run.budget = earlier->budget;
  // The attempt during which gpurun was killed was never charged, but it was a start.
  run.budget.other_starts += run.slurm_restarts - earlier->slurm_restarts - (was_cut_off ? 0 : 1);
  return run;
}

void clear_report(const Policy& policy) {
  const auto file = policy.report.empty() ? std::nullopt : replaceable_file(policy.report);
  std::error_code ignored;
  if (file && unlink(file->c_str()) != 0) std::filesystem::resize_file(*file, 0, ignored);
}

Strings save_record(const Policy& policy, const JobSpec& job, const RunRecord& run) {
  learn_secrets(job.env, job.command);
  Strings warnings;
  // Of a thousand members that all went well, the first speaks for the rest.
  const bool is_kept = !policy.no_history && (has_findings(run) || run.member.value_or(0) == 0);
  try {
    const int error = is_kept ? History().keep(run) : 0;
    if (error != 0) throw std::system_error(error, std::generic_category());
  } catch (const std::system_error& error) {
    // gpurun prints nothing for a job that went well.
    if (run.last_failure() != nullptr)
      warnings.push_back(fmt::format("cannot keep this run in the history: {}", error.what()));
  }
  const bool is_final = run.outcome != Outcome::running;
  const bool is_reported = !policy.report.empty() && (is_final || replaceable_file(policy.report));
  if (const int error = is_reported ? write_atomically(policy.report, json_report(run)) : 0)
    warnings.push_back(fmt::format("cannot write the report to {}: {}", policy.report, errno_text(error)));
  return is_final ? warnings : Strings();
}

}  // namespace gpurun
