#include "diagnosis/rank_evidence.hpp"

#include <algorithm>

#include "diagnosis/root_cause.hpp"

namespace gpurun {
namespace {

bool is_same_host(std::string_view a, std::string_view b) {
  return a.substr(0, a.find('.')) == b.substr(0, b.find('.'));
}

/// Hosts have the same pids, so a pid names a process only together with its host.
std::string host_of_pid(const JobState& state, const Finding& finding) {
  std::string found;
  for (const auto& [id, process] : state.processes) {
    if (id.host.empty()) continue;
    if (is_same_host(id.host, finding.host)) return id.host;
    const bool fits =
        id.pid == finding.pid && finding.host.empty() && (!finding.rank || finding.rank == process.rank);
    if (fits && state.find({.pid = id.pid}) == nullptr) found = found.empty() ? id.host : "?";
  }
  return found;
}

bool has_vanished(const Process& process) {
  return process.met && process.ended && !process.left && !process.is_accounted_for;
}

Finding finding_for_vanished(const Process& process, std::uint64_t order) {
  return {.cause = "process.crashed",
          .role = Role::crash,
          .summary = fmt::format("rank {} ended without a word, as after SIGKILL or os._exit",
                                 process.rank.value_or(0)),
          .rank = process.rank,
          .host = process.host,
          .evidence = {{"agent", 0, "its connection closed before the other ranks lost theirs to it"}},
          .order = order,
          .time = process.ended.value_or(0)};
}

}  // namespace

void add_vanished_rank(const JobState& state, std::vector<Finding>& findings) {
  const auto loss = std::ranges::find(findings, Role::consequence, &Finding::role);
  if (loss == findings.end() || state.torchruns > 0 || state.launch.starts_ranks()) return;
  const Process* first = nullptr;
  for (const auto& [id, process] : state.processes) {
    const bool vanished = has_vanished(process) && process.rank != loss->rank;
    if (vanished && *process.ended <= loss->time && (first == nullptr || process.ended < first->ended))
      first = &process;
  }
  if (first == nullptr || !first->rank) return;
  findings.push_back(finding_for_vanished(*first, findings.back().order + 1));
}

void name_vanished_rank(const JobState& state, Diagnosis& diagnosis) {
  if (!diagnosis.cause) return;
  Finding& cause = *diagnosis.cause;
  const bool tells_of_death = cause.role == Role::crash && !cause.rank;
  if (!tells_of_death && cause.role != Role::outcome && cause.role != Role::consequence) return;
  std::vector<const Process*> ended;
  for (const auto& [id, process] : state.processes) {
    const bool is_there = !tells_of_death || cause.host.empty() || is_same_host(cause.host, process.host);
    if (process.met && process.ended > state.ranks_last_met && is_there) ended.push_back(&process);
  }
  // A launcher kills the others for any rank's failure, so only the first of the whole world to end counts.
  if (ended.empty() || (!tells_of_death && std::ssize(ended) != ended[0]->world)) return;
  std::ranges::sort(ended, {}, &Process::ended);
  const Process& first = *ended[0];
  const Seconds time = first.ended.value_or(0);
  // srun leaves the others running, unless all were killed at once from outside.
  const Seconds clear_lead = state.launch.launcher.uses_daemons ? 0.25 : 0.001;
  if (!has_vanished(first) ||
      (ended.size() > 1 && has_vanished(*ended[1]) && ended[1]->ended < time + clear_lead))
    return;
  if (cause.role == Role::consequence && (cause.rank == first.rank || time > cause.time + rank_skew)) return;
  if (!tells_of_death) {
    const std::vector<Evidence> lines = cause.evidence;
    cause = finding_for_vanished(first, cause.order);
    cause.evidence.insert(cause.evidence.end(), lines.begin(), lines.end());
    complete(cause);
  }
  cause.rank = first.rank;
  cause.host = first.host;
  cause.node = first.hello.node;
}

void add_rank_evidence(const JobState& state, Finding& finding) {
  Seconds advanced = state.last_advance - rank_skew;
  bool from_a_rank = false;
  const ProcessId named{finding.pid ? host_of_pid(state, finding) : "", finding.pid.value_or(0)};
  for (const auto& [id, process] : state.processes) {
    if (finding.pid ? id != named : !finding.rank || finding.rank != process.rank || !process.called)
      continue;
    if (!finding.rank && !process.is_torchrun && !finding.reporter.is_bystander) finding.rank = process.rank;
    from_a_rank = from_a_rank || process.called || process.is_torchrun;
    if (!process.host.empty()) finding.host = process.host;
    if (!process.hello.node.empty()) finding.node = process.hello.node;
    // What the agent itself sent is in order with its other records.
    if (finding.pid && finding.evidence.size() == 1 && finding.evidence[0].line == 0)
      advanced = std::max(advanced, process.last_advance);
  }
  // A script goes on after a failed training too, only to fail on the missing checkpoint.
  const bool earlier_stage =
      state.last_stage && finding.time < state.last_stage->started &&
      (finding.time < state.last_advance || (finding.fatal && !from_a_rank && state.torchruns == 0));
  if (finding.urgency < Urgency::overdue && (earlier_stage || (finding.time < advanced && !finding.fatal))) {
    finding.survival = Survival::yes;
    finding.fatal = false;
  }
  const bool is_local = !state.launch.may_be_remote() && (!state.launch.may_have_stages || state.agent_since);
  if (is_local && (finding.host.empty() || finding.host == "localhost") && !finding.reporter.is_bystander)
    finding.host = state.host;
}

void add_silent_victims(const JobState& state, Diagnosis& diagnosis) {
  if (!diagnosis.cause || !diagnosis.cause->rank || diagnosis.cause->role < Role::crash) return;
  Finding& cause = *diagnosis.cause;
  // Before they meet, or when gpurun ends them, the others may have been on their way to the same error.
  if (cause.urgency != Urgency::none || (state.ranks_have_agent() && !state.ranks_met))
    return cause.victims.clear();
  for (const auto& [id, process] : state.processes) {
    if (process.called && !process.exited_cleanly && process.rank) cause.victims.insert(*process.rank);
  }
  for (const Finding& other : diagnosis.findings) {
    if (other.rank && other.role >= Role::exception && other.fatal) cause.victims.erase(*other.rank);
  }
  drop_culprits_from_victims(cause);
}

}  // namespace gpurun
