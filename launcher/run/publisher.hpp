#pragma once

#include "model/status.hpp"
#include "run/run_context.hpp"

namespace gpurun {

/// Keeps the run's snapshot and its metrics current. Another thread writes them, so that a file system that
/// stalls holds nothing up.
class Publisher {
 public:
  /// `status` gives how the run stands now, or nothing while that can't be said.
  Publisher(const RunContext& context, std::function<std::optional<Status>()> status);

  /// Something has changed that readers should not wait for.
  void publish();
  /// The run is over and on record: writes the last metrics, and removes the snapshot.
  void finish(const Status& last);

 private:
  struct Writer;

  void hand_over(Status status);

  const RunContext& context_;
  std::function<std::optional<Status>()> status_;
  std::shared_ptr<Writer> writer_;
  EventLoop::Subscription timer_;
};

}  // namespace gpurun
