#pragma once

#include <gpurun/last_look.hpp>

#include "copies.hpp"
#include "meetings.hpp"
#include "unshared_file.hpp"

namespace gpurun::rendezvous {

/// Watches launchers and ranks meet: proves that they can't, notes a long wait, and offers repairs.
class RendezvousDetector {
 public:
  explicit RendezvousDetector(plugin::Host& host);
  void on_event(const plugin::Event& event);

 private:
  void on_record(const plugin::Event& record);
  void on_cause(const plugin::Event& cause);
  void on_tick(double now);
  void prove_conflicts();
  void watch_launch(Launch& launch);
  [[nodiscard]] bool is_due(double waited) const;
  [[nodiscard]] std::optional<plugin::Finding> look() const;
  void count_waiting_time(double now);
  void keep_ticking();

  plugin::Host& host_;
  double deadline_;
  Meetings meetings_;
  Copies copies_{host_};
  UnsharedFile unshared_file_{host_};
  plugin::LastLook last_look_;
  /// Proofs that wait for a script's own timeout, and the one whose call that timeout then ended.
  std::vector<plugin::Finding> held_proofs_;
  std::optional<plugin::Finding> proof_of_failure_;
  /// The spelling of the local rank's flag in the script's usage message.
  std::string local_rank_flag_;
  plugin::Stopwatch stopwatch_;
  bool ticking_ = false;
  bool noted_ = false;
  bool ended_ = false;
};

}  // namespace gpurun::rendezvous
