#include "diagnosis/diagnose.hpp"

#include <algorithm>
#include <csignal>

#include "diagnosis/exit_finding.hpp"
#include "diagnosis/other_hosts.hpp"
#include "diagnosis/rank_evidence.hpp"
#include "diagnosis/root_cause.hpp"
#include "model/causes.hpp"

namespace gpurun {
namespace {

/// Whether the job went on after the stop signal, and then ended in a way of its own.
bool outlived_stop(const JobState& state, const Ending& end, const std::vector<Finding>& findings) {
  // Sooner than this, an error is taken for part of stopping.
  const Seconds unrelated_from = state.stopped_at + 1;
  if (state.stop_signal == 0 || shell_status(end.wait_status) == exit_status::signal_base + state.stop_signal)
    return false;
  if (end.wait_status == 0) return end.time >= unrelated_from;
  const auto is_own_error = [&](const Finding& finding) {
    // A job that is told to end may raise anything on its way out.
    const bool is_named = finding.role == Role::error && !traits_of(finding.cause).is_bug;
    return finding.time >= unrelated_from && (finding.fatal || finding.survival != Survival::yes) &&
           (is_named || (finding.role >= Role::crash && state.stop_signal != SIGTERM));
  };
  return std::ranges::count(findings, Role::stop, &Finding::role) == 0 &&
         std::ranges::any_of(findings, is_own_error);
}

/// A proof outranks all else only if the job ended of it. One whose ranks were ended while the job went on is
/// just an error that was fatal to them.
void weigh_kills(const JobState& state, const Ending& end, std::vector<Finding>& findings) {
  for (const Kill& kill : state.kills) {
    const auto proof =
        kill.reason ? std::ranges::find(findings, kill.reason->order, &Finding::order) : findings.end();
    const bool is_fatal = end.kill && end.kill->time == kill.time;
    if (proof == findings.end() || is_fatal) continue;
    proof->urgency = Urgency::none;
    proof->fatal = true;
  }
  if (!end.kill || !end.kill->reason) return;
  const auto reason = std::ranges::find(findings, end.kill->reason->order, &Finding::order);
  Finding& acted_on = reason == findings.end() ? findings.emplace_back(*end.kill->reason) : *reason;
  acted_on.urgency = std::max(acted_on.urgency, Urgency::overdue);
}

Finding finding_for_stop(int signal, const std::vector<Finding>& findings) {
  // The scheduler may have said that a fault, and no person or limit, made it end the job.
  const auto fault = std::ranges::find_if(findings, [](const Finding& finding) {
    return finding.role == Role::stop && traits_of(finding.cause).may_pass &&
           finding.survival != Survival::yes;
  });
  Finding stop = fault == findings.end() ? finding_for_exit(-signal, "the job") : *fault;
  // The text may say more than the signal does: a time limit, or a terminal that closed.
  const auto told = std::ranges::find_if(findings, [&](const Finding& finding) {
    return finding.role == Role::stop && finding.cause == stop.cause && finding.survival != Survival::yes &&
           (!finding.advice.empty() || !finding.explains.empty());
  });
  if (fault == findings.end() && told != findings.end()) {
    stop.summary += ": " + told->summary;
    stop.evidence = told->evidence;
    stop.advice = told->advice;
  }
  // We were there when it came, so it beats whatever the job printed on its way out.
  stop.urgency = Urgency::proof;
  const auto trouble = std::ranges::find_if(findings, [](const Finding& finding) {
    return finding.urgency == Urgency::notice || (finding.fatal && finding.role >= Role::exception);
  });
  if (trouble != findings.end()) {
    stop.notes = {fmt::format("also seen, and perhaps why it was still running: {} ({})", trouble->summary,
                              trouble->cause)};
    stop.advice = {fmt::format("see `gpurun explain {}` before you start it again", trouble->cause)};
  }
  return stop;
}

Finding finding_for_status(const Ending& end) {
  // A shell passes on its command's death by signal N as status 128 + N.
  const int signal = shell_status(end.wait_status) - exit_status::signal_base;
  const bool died = WIFSIGNALED(end.wait_status) || signal == SIGKILL || signal == SIGSEGV;
  Finding exit = finding_for_exit(died ? -signal : WEXITSTATUS(end.wait_status), "the job");
  exit.evidence = end.last_lines;
  return exit;
}

bool shows_sigkill(const Finding& finding) {
  // As the launchers and shells spell it.
  const std::string words =
      value_at(finding.captures, "signal") + (finding.evidence.empty() ? "" : finding.evidence.back().text);
  return finding.role == Role::crash &&
         (contains(words, "KILL") || contains(words, "Killed") || contains(words, "-9"));
}

void add_findings_for_end(const JobState& state, const Ending& end, bool was_stopped,
                          std::vector<Finding>& findings) {
  const auto add = [&](Finding finding) {
    finding.order = findings.empty() ? 1 : findings.back().order + 1;
    finding.time = state.now;
    finding.is_native = state.processes.empty() && std::ranges::all_of(findings, &Finding::is_native);
    findings.push_back(std::move(finding));
  };
  if (was_stopped) return add(finding_for_stop(state.stop_signal, findings));
  add(finding_for_status(end));
  if (end.oom_kill && std::ranges::any_of(findings, shows_sigkill)) add(finding_for_oom_kill(*end.oom_kill));
}

void add_other_ranks(Finding& cause, const std::vector<Finding>& all) {
  for (const Finding& other : all) {
    const bool is_same = other.cause == cause.cause && other.summary == cause.summary;
    if (!is_same && (other.role != Role::consequence || cause.role < Role::crash)) continue;
    const auto add = [&](int rank) {
      if (is_same) cause.also_ranks.insert(rank);
      if (!is_same) cause.victims.insert(rank);
    };
    if (other.rank && cause.rank) add(*other.rank);
    std::ranges::for_each(other.also_ranks, add);
    cause.victims.insert(other.victims.begin(), other.victims.end());
  }
  if (cause.rank) cause.also_ranks.erase(*cause.rank);
  drop_culprits_from_victims(cause);
}

}  // namespace

Diagnosis diagnose(const std::vector<Finding>& findings, const Refiner& refine) {
  Diagnosis diagnosis = find_root_cause(findings);
  if (diagnosis.cause && refine) refine(*diagnosis.cause);
  if (diagnosis.cause) complete(*diagnosis.cause);
  return diagnosis;
}

Diagnosis diagnose(const JobState& state, const Ending& end, std::vector<Finding> findings,
                   const Refiner& refine) {
  const bool failed = end.exit_code() != 0;
  const bool has_heard_of_a_rank =
      std::ranges::any_of(findings, [](const Finding& one) { return one.rank.has_value(); });
  weigh_kills(state, end, findings);
  const bool outlived = outlived_stop(state, end, findings);
  if (failed) add_vanished_rank(state, findings);
  if (failed && !end.kill) add_findings_for_end(state, end, state.stop_signal != 0 && !outlived, findings);
  // What our own signal caused, or the job might have survived, must not outrank another member's cause.
  std::erase_if(findings, [&](const Finding& finding) {
    const bool is_final = finding.fatal || finding.role == Role::crash || finding.role == Role::consequence;
    if (end.kill && state.stop_signal == 0 && finding.role == Role::stop &&
        finding.urgency == Urgency::none && finding.time >= end.kill->time)
      return true;
    return end.is_stranded() && (finding.time >= end.kill->time || !is_final);
  });
  for (Finding& finding : findings) add_rank_evidence(state, finding);

  Diagnosis diagnosis = failed ? diagnose(findings, refine) : without_cause(findings);
  if (!end.kill && state.stop_signal == 0) name_vanished_rank(state, diagnosis);
  blame_lost_host(state, state.stop_signal != 0, diagnosis);
  add_silent_victims(state, diagnosis);
  diagnosis.outlived_stop = outlived;
  diagnosis.has_heard_of_a_rank = has_heard_of_a_rank;
  return diagnosis;
}

Finding diagnose_together(std::vector<Finding> causes) {
  for (std::size_t i = 0; i < causes.size(); ++i) causes[i].order = i + 1;
  Finding cause = find_root_cause(causes).cause.value_or(causes.at(0));
  // Only the member with the store can name a free port, whoever noticed first.
  const auto repairable = std::ranges::find_if(
      causes, [&](const Finding& other) { return other.cause == cause.cause && !other.corrections.empty(); });
  if (cause.corrections.empty() && repairable != causes.end()) cause = *repairable;
  add_other_ranks(cause, causes);
  return cause;
}

}  // namespace gpurun
