#pragma once

#include "meetings.hpp"

namespace gpurun::rendezvous {

/// Watches launchers and ranks meet: proves that they can't, notes a long wait, and offers repairs.
class RendezvousDetector {
 public:
  explicit RendezvousDetector(plugin::Host& host);
  void on_event(const plugin::Event& event);

 private:
  void on_tick(double now);
  void count_waiting_time(double now);
  void keep_ticking();

  plugin::Host& host_;
  double deadline_;
  Meetings meetings_;
  plugin::Stopwatch stopwatch_;
  std::string told_store_;
  bool ticking_ = false;
  bool noted_ = false;
  bool ended_ = false;
};

}  // namespace gpurun::rendezvous
