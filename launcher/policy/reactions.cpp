#include "policy/reactions.hpp"

#include <csignal>

#include "diagnosis/other_hosts.hpp"
#include "model/causes.hpp"

namespace gpurun {
namespace {

/// Ranks that never met have nothing to save, and a launcher inside a store call can't run its handler.
constexpr Seconds rendezvous_grace = 1;

Kill kill_for(const Policy& policy, const JobState& state, const std::optional<Finding>& reason) {
  const bool names_ranks = reason && !reason->pids.empty();
  Kill kill{.reason = reason,
            .launchers = names_ranks ? state.launchers_of(reason->pids) : state.script_launchers(true)};
  // A launcher that is the whole command ends with its ranks anyway.
  if (names_ranks && reason->urgency == Urgency::proof && (state.runs_script || !state.launch.starts_ranks()))
    kill.ranks = state.with_their_torchruns(reason->pids);
  if (kill.ranks.contains(state.first_process)) kill.ranks.clear();

  const bool is_starting =
      reason ? traits_of(reason->cause).before_training : state.torchruns > 0 || state.ranks_have_agent();
  const bool nothing_to_save =
      !kill.ranks.empty() || (is_starting && !state.ranks_have_met() && !state.launch.may_be_remote());
  kill.grace = nothing_to_save && !policy.grace_is_users ? rendezvous_grace : policy.grace;
  // A job that saves when it is told to end would do the harm after all.
  kill.cuts_saves = reason && reason->cause == "checkpoint.not-resumed";
  if (kill.cuts_saves) kill.grace = 0;
  return kill;
}

/// Whether every rank that can be heard has stood still since the others' hosts fell silent.
bool all_wait_for_silent_hosts(const JobState& state) {
  constexpr Seconds time_to_fall_silent = 5;
  const Seconds since =
      std::ranges::min_element(state.silent_hosts, {}, [](const auto& host) { return host.second; })->second;
  bool has_lost_ranks = false;
  for (const auto& [id, process] : state.processes) {
    if (!process.called || process.ended) continue;
    const bool is_silent = state.silent_hosts.contains(id.host);
    has_lost_ranks = has_lost_ranks || is_silent;
    if (!is_silent &&
        !(process.sample && (process.sample->waits || process.sample->is_still || process.sample->stands)))
      return false;
  }
  return has_lost_ranks && state.steps.last_at < since - time_to_fall_silent;
}

}  // namespace

bool calls_for_kill(const Policy& policy, const Finding& finding) {
  if (finding.urgency == Urgency::overdue) return true;
  const PolicyEntry& entry = policy.entry_for(finding.cause);
  const Action action = entry.action;
  if (traits_of(finding.cause).is_only_news && entry.names("*")) return false;
  if (finding.urgency == Urgency::proof) return action != Action::annotate;
  // A launcher that reports the end is ending the job itself.
  const bool is_error = finding.role >= Role::exception || finding.role == Role::consequence;
  return action == Action::kill &&
         (finding.urgency == Urgency::notice || (is_error && !finding.evidence.empty()));
}

Command react_to_finding(const Policy& policy, const JobState& state, const Finding& finding) {
  // The job may survive any signal but SIGTERM, and must then still meet its deadlines.
  if (state.stop_signal == SIGTERM || (state.stop_signal != 0 && finding.urgency < Urgency::overdue))
    return {};
  const bool kills = calls_for_kill(policy, finding);
  if (kills && !policy.observe) return kill_for(policy, state, finding);
  if (kills || finding.urgency != Urgency::none) return Annotate{finding, kills};
  return {};
}

Command react_to_silence(const Policy& policy, const JobState& state) {
  if (state.silent_hosts.empty() || state.stop_signal != 0 || state.is_elastic()) return {};
  // Whoever keeps spares has chosen not to wait for a lost node. If only our channel is cut, the others go
  // on.
  if (auto lost =
          policy.spares > 0 && all_wait_for_silent_hosts(state) ? find_lost_host(state) : std::nullopt) {
    lost->urgency = Urgency::overdue;
    lost->notes = {"the ranks on the other hosts have stood still since"};
    Command command = react_to_finding(policy, state, *lost);
    // srun would wait long for the dead node's answer.
    constexpr Seconds sruns_grace = 3;
    if (Kill* const kill = std::get_if<Kill>(&command); kill != nullptr && !policy.grace_is_users)
      kill->grace = sruns_grace;
    return command;
  }
  std::map<std::string, int> ranks_on;
  for (const auto& [id, process] : state.processes) ranks_on[id.host] += process.met ? 1 : 0;
  bool has_failed = false;
  for (const auto& [id, process] : state.processes) {
    if (state.silent_hosts.contains(id.host)) continue;
    if (!process.ended && (process.called || process.is_torchrun)) return {};
    // An earlier stage of a script says nothing of this one.
    const bool is_recent = process.ended > state.ranks_last_met;
    has_failed =
        has_failed || (process.has_failed && process.met && is_recent && process.world > ranks_on[id.host]);
  }
  std::optional<Finding> lost = find_lost_host(state);
  if (!has_failed || !lost) return {};
  lost->urgency = Urgency::proof;
  lost->notes = {"the ranks on the other hosts have failed"};
  return react_to_finding(policy, state, *lost);
}

std::vector<Seconds> stranding_times(const JobState& state) {
  // Ranks that notice by themselves say why, which beats being ended.
  constexpr Seconds time_to_fail_alone = 1.5;
  // By then a rank that is slow to start has shown whom it works with.
  constexpr Seconds time_to_start = 30;
  if (!state.member_failed_at) return {};
  const Seconds first = *state.member_failed_at + time_to_fail_alone;
  return {first, std::max(first, time_to_start)};
}

Command react_to_members(const Policy& policy, const JobState& state) {
  const std::vector<Seconds> times = stranding_times(state);
  if (times.empty() || state.now < times.front() || state.stop_signal != 0) return {};
  // The cause is not known here yet.
  const bool may_kill = !policy.observe && policy.entry_for("unknown").action != Action::annotate;
  // Ranks that have left their group may be saving the model.
  if (!may_kill || state.is_elastic() || state.ranks_have_left()) return Stay();
  if (state.is_bound_to_members()) return kill_for(policy, state, std::nullopt);
  return state.now < times.back() ? Command() : Stay();
}

}  // namespace gpurun
