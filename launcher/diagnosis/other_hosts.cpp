#include "diagnosis/other_hosts.hpp"

#include <gpurun/text.hpp>

#include "diagnosis/root_cause.hpp"
#include "model/causes.hpp"

namespace gpurun {
namespace {

/// The hosts of Slurm's step that no process has spoken from.
Strings unheard_hosts(const JobState& state) {
  std::set<std::string> heard;
  for (const auto& [id, process] : state.processes) heard.insert(process.hello.node);
  Strings hosts =
      hosts_in(state.processes.empty() ? state.spec.variable("SLURM_JOB_NODELIST") : state.step_hosts);
  std::erase_if(hosts, [&](const std::string& host) { return heard.contains(host); });
  return hosts;
}

std::set<int> unheard_ranks(const JobState& state) {
  int world = 0;
  for (const auto& [id, process] : state.processes) world = std::max(world, process.met ? process.world : 0);
  std::set<int> ranks;
  for (int rank = 0; rank < world; ++rank) ranks.insert(ranks.end(), rank);
  for (const auto& [id, process] : state.processes) {
    if (process.called) ranks.erase(process.rank.value_or(-1));
  }
  return ranks;
}

}  // namespace

std::optional<Finding> find_lost_host(const JobState& state) {
  std::set<int> ranks;
  std::set<std::string> hosts;
  Finding lost{.cause = "node.lost", .urgency = Urgency::notice};
  for (const auto& [id, process] : state.processes) {
    if (process.ended || !state.silent_hosts.contains(id.host)) continue;
    if (process.called && process.rank) ranks.insert(*process.rank);
    if (hosts.empty()) {
      lost.host = id.host;
      lost.node = process.hello.node;
      lost.time = state.silent_hosts.at(id.host);
    }
    hosts.insert(id.host);
  }
  if (hosts.empty()) return std::nullopt;
  lost.summary =
      fmt::format("{} {} stopped answering{}", plugin::spell_hosts(hosts), hosts.size() == 1 ? "has" : "have",
                  ranks.empty() ? "" : ", with " + plugin::spell_ranks(ranks));
  lost.evidence = {{"watcher", 0, fmt::format("nothing comes from {}, and it did not hang up", lost.host)}};
  complete(lost);
  return lost;
}

std::string likely_living_node(const JobState& state) {
  std::set<std::string> silent;
  for (const auto& [id, process] : state.processes) {
    if (state.silent_hosts.contains(id.host)) {
      silent.insert(process.hello.node);
    } else if (!process.ended && !process.hello.node.empty()) {
      return process.hello.node;
    }
  }
  Strings nodes = hosts_in(state.spec.variable("SLURM_JOB_NODELIST"));
  std::erase_if(nodes, [&](const std::string& node) { return silent.contains(node); });
  // Spares come last.
  return nodes.empty() ? "" : nodes.back();
}

void blame_lost_host(const JobState& state, bool signalled, Diagnosis& diagnosis) {
  std::optional<Finding> lost = find_lost_host(state);
  if (!lost || !diagnosis.cause) return;
  Finding& cause = *diagnosis.cause;
  const CauseTraits traits = traits_of(cause.cause);
  // If the signal passed gpurun by, only the stop's id keeps the job from being started again.
  const bool follows =
      traits.is_stop ? signalled : cause.role <= Role::consequence || traits.is_wait || traits.is_transport;
  if (cause.cause == lost->cause && !cause.host.empty()) return;
  if (!follows && cause.cause != lost->cause) return cause.notes.push_back("also, " + lost->summary);
  lost->notes = {"what followed: " + cause.summary};
  lost->urgency = cause.urgency;
  lost->order = cause.order;
  cause = std::move(*lost);
}

std::string unseen_part(const JobState& state, bool runs_python) {
  if ((!runs_python && !state.ranks_have_agent()) || state.members || state.launch.is_part_of_job) return {};
  const Strings hosts = unheard_hosts(state);
  const std::set<int> ranks =
      state.launch.may_be_remote() || !hosts.empty() ? unheard_ranks(state) : std::set<int>();
  const std::string where = plugin::spell_hosts({hosts.begin(), hosts.end()});
  if (!ranks.empty()) return plugin::spell_ranks(ranks) + (hosts.empty() ? "" : " on " + where);
  if (state.ranks_met) return {};
  return !hosts.empty()                                            ? where
         : state.processes.empty() && state.launch.may_be_remote() ? "the job's other hosts"
                                                                   : "";
}

}  // namespace gpurun
