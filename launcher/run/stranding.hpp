#pragma once

#include "run/rank_registry.hpp"
#include "run/team.hpp"

namespace gpurun {

/// Decides whether a running attempt is stranded: another member's launcher has failed, and the ranks
/// here can't finish without its ranks.
class Stranding {
 public:
  Stranding(const Policy& policy, EventLoop& loop, Team& team, const Launch& launch,
            const RankRegistry& ranks)
      : policy_(policy), loop_(loop), team_(team), launch_(launch), ranks_(ranks) {}

  /// Call it whenever something has happened. It tells the team if the attempt goes on regardless.
  bool is_stranded(Seconds age_of_attempt);

  /// Whether the ranks here and those of the other members are shown to be one world of a fixed size.
  [[nodiscard]] bool is_bound() const;

 private:
  [[nodiscard]] bool is_elastic() const;

  const Policy& policy_;
  EventLoop& loop_;
  Team& team_;
  const Launch& launch_;
  const RankRegistry& ranks_;
  bool has_waited_ = false;
  EventLoop::Subscription wait_timer_;
  EventLoop::Subscription patience_timer_;
};

}  // namespace gpurun
