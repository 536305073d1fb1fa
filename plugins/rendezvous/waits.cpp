#include "waits.hpp"

#include <fmt/format.h>

#include <cmath>
#include <future>
#include <gpurun/procfs.hpp>
#include <gpurun/text.hpp>
#include <thread>

#include "network.hpp"
#include "repairs.hpp"

namespace gpurun::rendezvous {
namespace {

struct Sighting {
  std::string text;
  /// Connections to a store of this job's own; -1 if the store is elsewhere.
  int clients = -1;
};

Sighting look_at(const std::string& endpoint, const std::vector<int>& own_pids) {
  const int port = plugin::integer_in(port_of(endpoint), 0);
  const auto sockets = plugin::tcp_sockets(own_pids.at(0));
  const auto holder = is_this_host(host_of(endpoint)) ? find_holder(own_pids[0], port) : std::nullopt;
  if (holder && std::ranges::count(own_pids, holder->pid) > 0) {
    const auto clients = std::ranges::count_if(
        sockets, [&](const auto& socket) { return socket.is_connected && socket.local_port == port; });
    return {"this job's own store listens there", static_cast<int>(clients)};
  }
  if (holder) {
    return {fmt::format("{} listens there{}", holder->description,
                        holder->may_be_a_store() ? "" : ", which is not a store")};
  }
  // A store logs every stray connection, so one that the job has reached is left alone.
  if (std::ranges::any_of(
          sockets, [&](const auto& socket) { return socket.is_connected && socket.remote_port == port; })) {
    return {"this host is connected to it"};
  }
  return {probe(host_of(endpoint), port_of(endpoint))};
}

/// A name server may take longer to fail than a plugin is given.
Sighting look_briefly(const std::string& endpoint, const std::vector<int>& own_pids) {
  std::packaged_task<Sighting()> look([=] { return look_at(endpoint, own_pids); });
  auto seen = look.get_future();
  std::thread(std::move(look)).detach();
  return seen.wait_for(std::chrono::seconds(2)) == std::future_status::ready
             ? seen.get()
             : Sighting{"no answer, or no such name"};
}

std::vector<int> own_processes(const Meetings& meetings, int first) {
  std::vector<int> pids{first};
  for (const auto& [pid, launch] : meetings.launches) pids.push_back(pid);
  for (const auto& [pid, call] : meetings.calls) pids.push_back(pid);
  return pids;
}

std::string after(double seconds) { return fmt::format(" after {}s", std::to_string(std::lround(seconds))); }

/// A c10d launcher connects to its own store by this host's name, and keeps trying for ten minutes.
std::optional<plugin::Finding> describe_nameless_host(const Launch& launch, const std::string& name) {
  if (launch.backend != "c10d" || launch.nodes != 1) return std::nullopt;
  const std::string seen = look_briefly(name + ":0", {launch.pid}).text;
  if (seen.find("no such name") == std::string::npos) return std::nullopt;
  return plugin::Finding{
      .cause = "rendezvous.bad-address",
      .summary = fmt::format("torchrun waits for this host's own name, {}, which does not resolve", name),
      .evidence = {fmt::format("{}: {}", name, seen)},
      .advice = {fmt::format("give torchrun --local-addr=127.0.0.1, or add {} to /etc/hosts", name)},
      .corrections = {{.id = "local-address", .to = "127.0.0.1", .env = {{"PET_LOCAL_ADDR", "127.0.0.1"}}}}};
}

/// `clients` is the number of connections to the launcher's own store, or -1.
plugin::Finding describe_launch_wait(const Launch& launch, int clients) {
  // In the static rendezvous each node keeps one connection to the store.
  const int joined = launch.joined > 0 ? launch.joined : launch.backend == "c10d" ? -1 : clients;
  const std::string nodes = std::to_string(launch.nodes);
  const std::string count =
      joined > 0 && joined < launch.nodes
          ? fmt::format("{} of {} nodes have joined at ", joined, nodes)
          : fmt::format("this node (1 of {}) still waits to meet the others at ", nodes);
  return {.cause = "rendezvous.timeout", .summary = count + launch.endpoint + after(launch.waited)};
}

plugin::Finding describe_rank_wait(const Call& call, const Meetings& meetings, plugin::Host& host) {
  const std::set<int> arrived = meetings.arrived_for(call);
  std::set<std::string> hosts;
  for (const auto& [pid, other] : meetings.calls) {
    if (other.group() == call.group() && arrived.contains(other.rank())) hosts.insert(other.record.host);
  }
  plugin::Finding finding{
      .cause = "rendezvous.timeout", .frame = call.record.field("where"), .evidence = {call.spelled()}};
  const bool has_remote = plugin::is_remote(meetings.calls.rbegin()->first);
  finding.summary =
      fmt::format("{} of {} ranks have joined {}at {}{}", arrived.size(), call.world(),
                  meetings.is_all_local(call)
                      ? ""
                      : fmt::format("from {} ", has_remote ? plugin::spell_hosts(hosts) : "this host"),
                  call.endpoint(), after(call.waited));
  finding.notes = {"arrived: " + plugin::spell_ranks(arrived)};
  if (meetings.is_all_local(call)) {
    std::set<int> missing;
    for (int rank = 0; rank < call.world(); ++rank) {
      if (!arrived.contains(rank)) missing.insert(rank);
    }
    if (missing.size() == 1) finding.rank = *missing.begin();
    if (!missing.empty()) {
      finding.frame.clear();
      finding.notes[0] += "; still to call init_process_group: " + plugin::spell_ranks(missing);
      finding.advice = {
          "a rank with long work of its own is healthy; otherwise `gpurun stacks` shows where the others "
          "wait"};
    }
  }
  if (call.record.field("method") != "file") return finding;
  if (auto stale = stale_store_file(call, plugin::number_in(host.fact("started"), 0))) {
    stale->evidence = finding.evidence;
    stale->notes = finding.notes;
    return *stale;
  }
  if (const auto type = local_file_system(call.endpoint());
      type && !meetings.is_all_local(call) && !plugin::is_remote(call.record.pid)) {
    finding.cause = "rendezvous.unshared-file";
    finding.notes.push_back(
        fmt::format("the file is on a local file system ({}), which other hosts can't see", *type));
  }
  return finding;
}

template <typename Waiter, typename Test>
const Waiter* longest_waiting(const std::map<int, Waiter>& waiters, Test waits) {
  const Waiter* longest = nullptr;
  for (const auto& [pid, waiter] : waiters) {
    if (waits(waiter) && (longest == nullptr || waiter.waited > longest->waited)) longest = &waiter;
  }
  return longest;
}

const Launch* longest_launch(const Meetings& meetings) {
  return longest_waiting(meetings.launches, [](const Launch& launch) { return launch.waiting; });
}

/// Null if a launcher has waited longer.
const Call* call_to_describe(const Meetings& meetings) {
  const Launch* const launch = longest_launch(meetings);
  const Call* const call = longest_call(meetings);
  return call != nullptr && (launch == nullptr || call->waited >= launch->waited) ? call : nullptr;
}

}  // namespace

const Call* longest_call(const Meetings& meetings) {
  // Once every rank has called, a wait in the first operation is one for a collective.
  std::map<std::string, bool> is_complete;
  return longest_waiting(meetings.calls, [&](const Call& call) {
    if (call.state != Call::State::waiting || call.is_doomed || call.store().empty()) return false;
    if (!call.is_connecting) return true;
    const auto [known, is_new] = is_complete.try_emplace(call.group());
    if (is_new) known->second = std::ssize(meetings.arrived_for(call)) >= call.world();
    return !known->second;
  });
}

double longest_wait(const Meetings& meetings) {
  const Launch* const launch = longest_launch(meetings);
  const Call* const call = longest_call(meetings);
  return std::max(launch == nullptr ? 0 : launch->waited, call == nullptr ? 0 : call->waited);
}

plugin::Finding recall_wait(const Meetings& meetings, plugin::Host& host) {
  if (const Call* const call = call_to_describe(meetings)) return describe_rank_wait(*call, meetings, host);
  const Launch* const launch = longest_launch(meetings);
  return launch == nullptr ? plugin::Finding{.cause = "rendezvous.timeout"}
                           : describe_launch_wait(*launch, -1);
}

plugin::Finding describe_wait(const Meetings& meetings, plugin::Host& host) {
  if (const Call* const call = call_to_describe(meetings)) {
    plugin::Finding finding = describe_rank_wait(*call, meetings, host);
    if (call->record.field("method") != "file" && !plugin::is_remote(call->record.pid)) {
      const Sighting seen = look_briefly(call->endpoint(), own_processes(meetings, call->record.pid));
      finding.evidence.push_back(fmt::format("{}: {}", call->endpoint(), seen.text));
    }
    return finding;
  }
  const Launch* const launch = longest_launch(meetings);
  if (launch == nullptr) return {.cause = "rendezvous.timeout"};
  // What this host can reach says nothing of another.
  if (plugin::is_remote(launch->pid)) return describe_launch_wait(*launch, -1);
  if (auto nameless = describe_nameless_host(*launch, host.fact("host"))) return *nameless;
  const Sighting seen = look_briefly(launch->endpoint, own_processes(meetings, launch->pid));
  plugin::Finding finding = describe_launch_wait(*launch, seen.clients);
  finding.evidence = {fmt::format("{}: {}", launch->endpoint, seen.text)};
  return finding;
}

}  // namespace gpurun::rendezvous
