#pragma once

#include <functional>
#include <map>
#include <set>

#include "model/observation.hpp"
#include "remote/protocol.hpp"

namespace gpurun {

/// Turns what the watchers on other hosts say into observations, and notices when one falls silent. It does
/// no I/O and reads no clock; `RemoteHosts` connects it.
///
/// Plugins know a process by one number. So each remote process gets a number that is no pid on any host, and
/// its records have that in place of its pid.
class Head {
 public:
  struct Outlets {
    std::function<void(int connection, const std::string& order)> send;
    std::function<void(int connection)> drop;
    std::function<void(Observation)> observe;
    std::function<void(Finding)> report;
  };

  /// A host that has missed this many beats is silent.
  static constexpr int patience = 10;

  Head(std::string token, Outlets outlets) : token_(std::move(token)), out_(std::move(outlets)) {}

  void on_line(int connection, std::string_view line);
  /// Its host answered with a hangup, so it is not lost. Its processes are no longer seen.
  void on_hangup(int connection);
  /// Its host stays silent until a watcher connects from there.
  void on_timeout(int connection);
  void close_all() {
    while (has_watchers()) on_hangup(watchers_.begin()->first);
  }
  /// Call it once for each `beat_interval` of running time.
  void on_beat();

  void tell_all(const std::string& order);
  /// Sends `order` and the pids to the watchers of those processes, by their numbers.
  void tell_about(const std::string& order, const std::set<pid_t>& numbers);

  /// Asks the watchers for all that they have seen so far.
  void ask_to_sync();
  [[nodiscard]] bool is_synced() const;
  /// Those that have still not answered are silent.
  void give_up_sync();
  [[nodiscard]] bool has_watchers() const { return !watchers_.empty(); }

 private:
  struct Watcher {
    std::string host;
    /// Stays the same when it connects again.
    std::string id;
    std::map<pid_t, pid_t> numbers;
    /// With their ranks.
    std::map<pid_t, std::optional<int>> live;
    int missed_beats = 0;
    bool is_silent = false;
    bool is_synced = true;
    bool has_timed_out = false;
  };

  void admit(int connection, const Event& greeting);
  void take(Watcher& watcher, Event record);
  pid_t number_of(Watcher& watcher, pid_t pid);
  void set_silent(Watcher& watcher, bool is_silent) const;

  std::string token_;
  Outlets out_;
  std::map<int, Watcher> watchers_;
  pid_t numbered_ = 0;
};

}  // namespace gpurun
