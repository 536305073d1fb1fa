#include "repairs.hpp"

#include <fmt/format.h>

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <gpurun/interfaces.hpp>
#include <gpurun/procfs.hpp>
#include <gpurun/text.hpp>

#include "conflicts.hpp"
#include "network.hpp"

namespace gpurun::rendezvous {
namespace {

using plugin::Finding;
using Explanation = std::optional<Finding>;

/// PyTorch's shortest default; a script that asks for less has chosen its own.
constexpr double default_timeout = 600;

std::string at_line(const std::optional<Call>& call) {
  return call && !call->record.field("where").empty() ? " before " + call->record.field("where") : "";
}

/// What is known of the process that holds a port.
struct Holding {
  std::string holder;
  /// Why another port is no cure, if it is not.
  std::string copy;
  /// Set if nobody could look.
  std::string unseen_host;
};

Holding holding_here(const std::string& port, const Copies& copies) {
  const auto holder = find_holder(getpid(), std::stoi(port));
  const auto copy = copies.find(port, holder ? holder->pid : -1);
  return {holder ? holder->description : "",
          copy
              ? fmt::format("a copy of this job is running as {}, with the same script, arguments and folder",
                            plugin::describe_process(*copy))
              : ""};
}

Holding holding_there(const std::string& port, const plugin::Event& listeners) {
  const std::string holder = listeners.field("holder." + port);
  if (holder.empty()) return {.unseen_host = listeners.host};
  return {fmt::format("{} on {}", holder, listeners.host),
          listeners.fields.contains("alike." + port)
              ? "it runs PyTorch in this job's folder, so it may be a copy of this job"
              : ""};
}

Finding taken_port(const std::string& port, const std::optional<Call>& call, const Holding& holding) {
  const bool has_holder = !holding.holder.empty();
  Finding finding{
      .cause = "rendezvous.port-in-use",
      .summary = fmt::format("port {} is taken{}", port, has_holder ? " by " + holding.holder : "")};
  finding.notes = {
      has_holder ? "gpurun leaves that process alone"
                 : "nothing listens on it now: its holder has left, or was one of this job's own processes"};
  if (!holding.unseen_host.empty())
    finding.notes = {"gpurun can't see who holds it on " + holding.unseen_host};
  finding.advice = {call
                        ? fmt::format("choose a free port in place of {} (MASTER_PORT, or the init_method){}",
                                      port, at_line(call))
                        : "give torchrun a free port (--master-port or --rdzv-endpoint), or --standalone"};
  const bool copy = !holding.copy.empty();
  if (copy) {
    finding.notes = {holding.copy + "; on another port, both would write the same files"};
    finding.advice = {
        "wait for that copy or end it; to run beside it, give this job its own output and port"};
  }
  if (const int replacement = free_port(); replacement != 0) {
    const std::string to = std::to_string(replacement);
    finding.corrections = {{.id = "port",
                            .risk = copy ? GPURUN_CLASS_CHANGES_RESULTS : GPURUN_CLASS_NEUTRAL,
                            .from = port,
                            .to = to,
                            .description = fmt::format("port {} in place of {}", to, port)}};
  }
  return finding;
}

Explanation explain_port(const plugin::Event& cause, const Meetings& meetings, const Copies& copies,
                         plugin::Host& host) {
  const auto& call = meetings.first_failure;
  std::string store_port = port_of(host.fact("launcher.endpoint"));
  if (!meetings.launches.empty()) store_port = port_of(meetings.launches.rbegin()->second.endpoint);
  if (call) store_port = call->record.field("port");
  const std::string port = cause.field("port").empty() ? store_port : cause.field("port");
  if (plugin::number_in(port, 0) <= 0) return std::nullopt;
  const auto is_guest_there = [&](const auto& entry) {
    return entry.second.is_guest && port_of(entry.second.endpoint) == port;
  };
  if (std::ranges::any_of(meetings.launches, is_guest_there)) return std::nullopt;
  const bool is_elsewhere =
      !cause.host.empty() && cause.host != host.fact("host") && !host.fact("launcher.may-be-remote").empty();
  if (meetings.remote_listeners && cause.host != host.fact("host"))
    return taken_port(port, call, holding_there(port, *meetings.remote_listeners));
  return taken_port(port, call,
                    is_elsewhere ? Holding{.unseen_host = cause.host} : holding_here(port, copies));
}

std::string clear_choice_of_interface(const Meetings& meetings, plugin::Host& host) {
  const auto usable = plugin::usable_interfaces();
  const auto& call = meetings.first_failure;
  if (!call && !host.fact("launcher.may-be-remote").empty()) return {};
  const bool all_local = call
                             ? meetings.is_all_local(*call)
                             : host.fact("launcher.nodes") == "1" && host.fact("launcher.name") == "torchrun";
  if (all_local) return "lo";
  // One value goes to every host.
  const auto& routes = meetings.remote_routes;
  if (call && plugin::is_remote(call->record.pid)) return routes.size() == 1 ? *routes.begin() : "";
  if (usable.size() == 1) return usable[0];
  const std::string routed = plugin::interface_towards(call ? call->record.field("address")
                                                            : host_of(host.fact("launcher.endpoint")));
  return routed == "lo" && !usable.empty() ? "" : routed;
}

Explanation explain_interface(const plugin::Event& cause, const Meetings& meetings, plugin::Host& host) {
  const auto& call = meetings.first_failure;
  const std::string asked = call ? call->record.field("interface") : host.fact("env.GLOO_SOCKET_IFNAME");
  const std::string name = cause.field("name");
  if (name.empty() || cause.text.find("find address") == std::string::npos) return std::nullopt;
  Finding finding{.cause = "rendezvous.bad-address"};
  if (!asked.empty())
    finding.summary =
        fmt::format("GLOO_SOCKET_IFNAME names {}, but {} has no such interface with an address", name,
                    call && plugin::is_remote(call->record.pid) ? call->record.host : "this host");
  const bool is_remote = call && plugin::is_remote(call->record.pid);
  std::string usable = "lo";
  for (const auto& interface :
       is_remote ? plugin::split_at(call->record.field("interfaces"), ',') : plugin::usable_interfaces())
    usable += ", " + interface;
  finding.notes = {fmt::format("usable interfaces {}: {}", is_remote ? "there" : "here", usable)};
  const std::string choice = clear_choice_of_interface(meetings, host);
  if (choice.empty()) {
    finding.advice = {
        "set GLOO_SOCKET_IFNAME to the interface that reaches the other nodes; gpurun can't tell which that "
        "is"};
    return finding;
  }
  finding.advice = {fmt::format("set GLOO_SOCKET_IFNAME={}{}{}", choice,
                                choice == "lo" ? " for a job on one host" : "",
                                asked.empty() ? "" : ", or unset it")};
  finding.corrections = {
      {.id = "interface", .from = asked, .to = choice, .env = {{"GLOO_SOCKET_IFNAME", choice}}}};
  return finding;
}

Explanation explain_missing_variable(const plugin::Event& cause, const Meetings& meetings,
                                     plugin::Host& host) {
  if (cause.text.find("unrecognized") != std::string::npos || !meetings.launches.empty()) return std::nullopt;
  const auto& mpi = meetings.mpi_rank;
  const auto& call = meetings.first_failure;
  const bool lacks_only_master =
      call && !call->record.field("spawned").empty() && call->rank() >= 0 && call->world() > 0;
  const bool is_numbered = mpi || !host.fact("launcher.numbers-ranks").empty();
  if (!is_numbered && !lacks_only_master) return std::nullopt;
  Finding finding{.cause = "rendezvous.missing-env"};
  plugin::Correction correction{.id = "rank-env", .to = is_numbered ? "mpi" : "localhost"};
  if (is_numbered) {
    finding.summary = "the script needs torchrun's variables, which mpirun and srun do not set";
    finding.advice = {"start the script with torchrun, or set RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT" +
                      at_line(call)};
    correction.description = "RANK, WORLD_SIZE and LOCAL_RANK taken from MPI or Slurm";
  } else {
    finding.advice = {"set MASTER_ADDR and MASTER_PORT" + at_line(call)};
  }
  // Under Slurm each start may get other nodes, so there the agent looks the first one up.
  const bool under_slurm = !host.fact("env.SLURM_JOB_ID").empty() || host.fact("launcher.name") == "srun";
  std::string master = host.fact("launcher.first-host");
  if (mpi && mpi->rank == 0 && !under_slurm) master = mpi->host;
  if (!is_numbered || (mpi && mpi->integer("mpi_local_world") == mpi->integer("mpi_world")))
    master = "127.0.0.1";
  if (host.fact("env.MASTER_ADDR").empty()) {
    if (master.empty() && !under_slurm) return finding;
    if (!master.empty()) correction.env["MASTER_ADDR"] = master;
  }
  if (host.fact("env.MASTER_PORT").empty()) correction.env["MASTER_PORT"] = std::to_string(free_port());
  finding.corrections = {correction};
  return finding;
}

Explanation explain_short_timeout(const Call& call, const Meetings& meetings) {
  const double timeout = call.record.number("timeout");
  if (timeout < 0 || timeout >= default_timeout || call.waited < timeout / 2 - 1) return std::nullopt;
  const auto spell = [](double seconds) { return std::to_string(std::lround(std::ceil(seconds))) + "s"; };
  Finding finding{
      .cause = "rendezvous.timeout",
      .summary = fmt::format("the script's own timeout of {} ran out before all ranks had connected",
                             spell(timeout))};
  if (!meetings.ranks_were_late) return finding;
  finding.notes = {"other ranks were still on their way"};
  finding.advice = {"raise `timeout` in init_process_group at " + call.record.field("where")};
  finding.corrections = {{.id = "timeout",
                          .from = spell(timeout),
                          .to = spell(default_timeout),
                          .description = "10m for the ranks to meet, in place of " + spell(timeout)}};
  return finding;
}

bool says_timeout(const std::string& error) {
  return std::ranges::any_of(std::array{"imeout", "imed out"},
                             [&](const char* word) { return error.find(word) != std::string::npos; });
}

}  // namespace

Explanation stranger_on_port(const Launch& launch, const Copies& copies) {
  const int port = plugin::integer_in(port_of(launch.endpoint), 0);
  if (launch.backend != "c10d" || launch.nodes != 1 || launch.is_guest || launch.started_ranks || port <= 0 ||
      plugin::is_remote(launch.pid))
    return std::nullopt;
  const auto holder = find_holder(getpid(), port);
  if (!holder || holder->pid == launch.pid || !is_this_host(host_of(launch.endpoint))) return std::nullopt;
  Finding finding =
      taken_port(std::to_string(port), std::nullopt, holding_here(std::to_string(port), copies));
  finding.evidence = {fmt::format(
      "torchrun could not host its store at {}, and waited for an answer from there", launch.endpoint)};
  if (holder->is_deaf && !holder->may_be_a_store()) finding.kind = GPURUN_FINDING_PROOF;
  finding.pids = {launch.pid};
  return finding;
}

Explanation respell_local_rank(const plugin::Event& cause, const std::string& taken) {
  const std::string passed = cause.field("flag");
  if (cause.field("cause") != "rendezvous.missing-env" || passed.empty() || taken.empty() || passed == taken)
    return std::nullopt;
  return Finding{.cause = "rendezvous.missing-env",
                 .summary = fmt::format("the launcher passes {}, but the script takes {}", passed, taken),
                 .corrections = {{.id = "local-rank-flag",
                                  .from = passed,
                                  .to = taken,
                                  .description = "the local rank in the form that the script takes"}}};
}

Explanation stale_store_file(const Call& call, double job_start) {
  // On a shared file system, a node that started earlier may have made it.
  const double changed = call.record.number("file_changed");
  const double margin = local_file_system(call.endpoint()) ? 0.2 : default_timeout;
  if (changed < 0 || changed > job_start - margin) return std::nullopt;
  return Finding{
      .cause = "rendezvous.unshared-file",
      .summary = fmt::format("the store file {} is stale: it is left from an earlier run", call.endpoint()),
      .advice = {fmt::format("delete {} before each run, or give each run a new path", call.endpoint())}};
}

Explanation explain_failure(const plugin::Event& cause, const Meetings& meetings, const Copies& copies,
                            plugin::Host& host) {
  const std::string id = cause.field("cause");
  const auto& call = meetings.first_failure;
  if (id == "rendezvous.port-in-use") return explain_port(cause, meetings, copies, host);
  if (id == "rendezvous.missing-env") return explain_missing_variable(cause, meetings, host);
  if (id == "rendezvous.bad-address") {
    if (auto interface = explain_interface(cause, meetings, host)) return interface;
  }
  // What follows is known from the call, whatever words this release has for it.
  constexpr std::size_t compared = 30;
  const bool raised_by_call =
      call && cause.text.find(call->error.substr(std::min(call->error.find(": ") + 2, call->error.size()),
                                                 compared)) != std::string::npos;
  const bool is_waiting_error =
      id.starts_with("rendezvous.") || id == "network.connection-lost" || id == "hang.collective";
  if (!call && is_waiting_error && !meetings.launches.empty())
    return stranger_on_port(meetings.launches.rbegin()->second, copies);
  if (!call || id.starts_with("backend.") || (!raised_by_call && !is_waiting_error)) return std::nullopt;
  if (auto outside = rank_outside_world(*call)) return outside;
  if (auto stale = stale_store_file(*call, plugin::number_in(host.fact("started"), 0))) return stale;
  return says_timeout(call->error) ? explain_short_timeout(*call, meetings) : std::nullopt;
}

}  // namespace gpurun::rendezvous
