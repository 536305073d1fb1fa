#include "meetings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpurun::rendezvous {
namespace {

/// As torchrun reads --rdzv-conf: 0, false, f, no or n, in any case.
bool is_false(const std::string& setting) { return setting.find_first_of("0fFnN") == 0; }

/// Several torchruns on one host may be the nodes of one job.
std::string job_of(const Launch& launch) {
  return launch.has_one_node ? std::to_string(launch.pid)
                             : fmt::format("{} {}", launch.endpoint, launch.run_id);
}

}  // namespace

std::string host_of(const std::string& endpoint) {
  const std::string host = endpoint.substr(0, endpoint.rfind(':'));
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

std::string port_of(const std::string& endpoint) {
  const auto colon = endpoint.rfind(':');
  return colon == std::string::npos ? "" : endpoint.substr(colon + 1);
}

std::string Call::endpoint() const {
  return record.field("method") == "file"
             ? record.field("file")
             : fmt::format("{}:{}", record.field("address"), record.field("port"));
}

std::string Call::store() const {
  const std::string method = record.field("method");
  const std::string backend = record.field("backend");
  if (backend == "mpi" || backend == "fake" || world() < 1) return {};
  if (method == "file") return fmt::format("{} {}", record.host, endpoint());
  if ((method != "env" && method != "tcp") || record.integer("port") <= 0) return {};
  // A loopback address is another store in each network namespace.
  return plugin::is_loopback(record.field("address"))
             ? fmt::format("{}{}:{}", record.host, record.field("network"), record.field("port"))
             : endpoint();
}

std::string Call::spelled() const {
  const std::string backend = record.field("backend");
  const std::string where = record.field("where");
  return fmt::format("init_process_group({}rank={}, world_size={}) on {}{}",
                     backend.empty() ? "" : fmt::format("\"{}\", ", backend), record.field("rank"),
                     record.field("world"), endpoint(), where.empty() ? "" : ", at " + where);
}

bool Meetings::is_all_local(const Call& call) const {
  return call.world() == 1 || call.record.integer("local_world") == call.world() ||
         (mpi_rank && mpi_rank->integer("mpi_local_world") == call.world()) ||
         (!call.record.field("spawned").empty() && call.store().starts_with(call.record.host + "net:"));
}

bool Meetings::anyone_waits() const {
  return std::ranges::any_of(launches, [](const auto& entry) { return entry.second.waiting; }) ||
         std::ranges::any_of(calls, [](const auto& entry) {
           return entry.second.state == Call::State::waiting && !entry.second.is_doomed;
         });
}

std::set<int> Meetings::arrived_for(const Call& call) const {
  std::set<int> ranks;
  const std::string group = call.group();
  for (const auto& [pid, other] : calls) {
    // The first operation of a lazy backend may need only some of the ranks.
    const bool is_there = other.state == Call::State::waiting || other.state == Call::State::returned ||
                          (other.state == Call::State::met && call.is_connecting);
    if (is_there && other.group() == group) ranks.insert(other.rank());
  }
  return ranks;
}

void Meetings::on_record(const plugin::Event& record) {
  const std::string& kind = record.text;
  if (kind == "hello" && record.integer("mpi_world") > 0 && (!mpi_rank || record.rank < mpi_rank->rank))
    mpi_rank = record;
  // From now on the agent says when a launcher starts to wait.
  if (kind == "hello" && !std::exchange(has_agent, true) && launches.contains(record.pid)) launches.clear();
  if (!remote_listeners && record.fields.contains("listeners")) remote_listeners = record;
  if (record.fields.contains("route")) {
    const std::string usable = record.field("interfaces");
    remote_routes.insert(usable.empty() || usable.find(',') != std::string::npos ? record.field("route")
                                                                                 : usable);
    remote_routes.erase("lo");
  }
  if (kind == "launch") {
    launches[record.pid] = {.pid = record.pid,
                            .endpoint = record.field("endpoint"),
                            .backend = record.field("backend"),
                            .nodes = record.integer("nodes"),
                            .run_id = record.field("run_id"),
                            .has_one_node = record.integer("max_nodes") == 1,
                            .is_guest = is_false(record.field("is_host"))};
  }
  if (kind == "init") {
    const auto parent = launches.find(record.integer("parent"));
    calls[record.pid] = {.record = record, .launch = parent == launches.end() ? "" : job_of(parent->second)};
  }

  if (const auto launch = launches.find(kind == "hello" ? record.integer("parent") : record.pid);
      launch != launches.end()) {
    if (kind == "hello" || kind == "children" || kind == "gone") launch->second.waiting = false;
    if (kind == "hello") launch->second.started_ranks = true;
    if (kind == "sample") launch->second.joined = record.integer("joined");
    // An elastic job that has its least number of nodes only lingers for more.
    if (launch->second.joined >= launch->second.nodes) launch->second.waiting = false;
  }
  const auto known = calls.find(record.pid);
  if (known == calls.end()) return;
  Call& call = known->second;
  if (kind == "met") call.state = record.fields.contains("lazy") ? Call::State::returned : Call::State::met;
  if (kind == "connecting" && call.state == Call::State::returned) {
    call.state = Call::State::waiting;
    call.is_connecting = true;
    call.waited = 0;
  }
  if (kind == "connected" && call.state != Call::State::over) call.state = Call::State::met;
  if (kind == "left") call.state = Call::State::over;
  if (kind == "init_failed") {
    call.state = Call::State::failed;
    call.error = record.field("error");
    call.record.fields["interfaces"] = record.field("interfaces");
    if (!first_failure) {
      const auto early = std::ranges::count_if(calls, [&](const auto& other) {
        return other.second.store() == call.store() &&
               other.second.record.time < call.record.time + (record.time - call.record.time) / 2;
      });
      const auto arrived = std::ranges::count_if(
          calls, [&](const auto& other) { return other.second.store() == call.store(); });
      ranks_were_late = early < arrived ||
                        arrived < (is_all_local(call) ? call.world() : call.record.integer("local_world"));
      first_failure = call;
    }
  }
  if (kind == "gone") calls.erase(known);
}

}  // namespace gpurun::rendezvous
