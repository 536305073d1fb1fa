#pragma once

#include <fmt/format.h>

#include <gpurun/plugin.hpp>
#include <set>

namespace gpurun::rendezvous {

/// One process's latest call to init_process_group.
struct Call {
  /// A call has `returned` if its backend connects later. It is `waiting` again in its first operation.
  enum class State { waiting, returned, met, failed, over };

  plugin::Event record;
  State state = State::waiting;
  /// Running time spent in the call.
  double waited = 0;
  std::string error;
  /// Equal for the ranks of one torchrun job; empty under any other launcher.
  std::string launch;
  /// A proof has named it.
  bool is_doomed = false;
  /// It waits in its first operation, and no longer in the call itself.
  bool is_connecting = false;

  [[nodiscard]] int rank() const { return record.integer("rank"); }
  [[nodiscard]] int world() const { return record.integer("world"); }
  /// Equal for calls to one store; empty for a call that gpurun can't follow.
  [[nodiscard]] std::string store() const;
  /// Equal for the calls that are meant to meet each other.
  [[nodiscard]] std::string group() const { return fmt::format("{} {}", store(), launch); }
  /// "host:port", or the file.
  [[nodiscard]] std::string endpoint() const;
  /// "init_process_group(rank=1, world_size=2) at train.py:13"
  [[nodiscard]] std::string spelled() const;
};

/// A torchrun, which waits for the other nodes before it starts its ranks.
struct Launch {
  int pid = -1;
  std::string endpoint;
  std::string backend;
  int nodes = 1;
  int joined = -1;
  bool waiting = true;
  bool started_ranks = false;
  double waited = 0;
  std::string run_id;
  bool has_one_node = false;
  /// It was told not to host the store, so whoever holds the port is meant to.
  bool is_guest = false;
};

/// Who has called, and who still waits, by the agents' records.
struct Meetings {
  void on_record(const plugin::Event& record);
  /// Whether the call's launcher started the whole world on this host.
  [[nodiscard]] bool is_all_local(const Call& call) const;
  [[nodiscard]] bool anyone_waits() const;
  /// The ranks that have called to meet this call, and have not given up.
  [[nodiscard]] std::set<int> arrived_for(const Call& call) const;

  bool has_agent = false;
  std::map<int, Call> calls;
  std::map<int, Launch> launches;
  std::optional<Call> first_failure;
  /// Whether, at the first failure, some rank of this host had not called yet, or had called late.
  bool ranks_were_late = false;
  /// The first record in which another host said who listens there.
  std::optional<plugin::Event> remote_listeners;
  /// The interfaces by which other hosts, whose ranks lacked theirs, reach the store.
  std::set<std::string> remote_routes;
  /// The `hello` of the lowest rank under mpirun or srun.
  std::optional<plugin::Event> mpi_rank;
};

std::string host_of(const std::string& endpoint);
std::string port_of(const std::string& endpoint);

}  // namespace gpurun::rendezvous
