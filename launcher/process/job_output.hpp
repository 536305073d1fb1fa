#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "process/terminal.hpp"
#include "stream/relay.hpp"

namespace gpurun {

/// The job's stdout and stderr: a pipe each, or a pseudo-terminal for a terminal. Streams that share
/// a destination share a channel, which keeps their order.
class JobOutput {
 public:
  /// Our end of a channel, and the descriptor that it leads to.
  struct Route {
    int source;
    int destination;
  };
  using ObserverFactory = std::function<Relay::Observer(const std::string& stream_name)>;

  /// `wake` is called, on another thread, when `drained` may have come true.
  JobOutput(const ObserverFactory& make_observer, const std::function<void()>& wake);
  /// Takes over channels from another gpurun.
  JobOutput(const std::vector<Route>& routes, const std::function<void()>& wake);

  /// For SpawnRequest::descriptors.
  [[nodiscard]] std::vector<std::pair<int, int>> job_descriptors() const;
  /// Call once the job has them, or the channels never end.
  void close_job_descriptors();
  /// Returns whether a terminal changed its size.
  bool resize();

  /// Relays what has been written so far, and no more.
  void finish();
  [[nodiscard]] bool drained() const;
  /// The channels that some process can still write to.
  [[nodiscard]] std::vector<Route> open_routes() const;
  [[nodiscard]] bool reader_left() const;
  [[nodiscard]] int write_error() const;
  [[nodiscard]] bool stderr_is_mid_line() const;

 private:
  struct Channel {
    std::vector<int> streams;  ///< The last one is the destination.
    DescriptorPair ends;
    std::shared_ptr<ModeMirror> mirror;
    std::unique_ptr<Relay> relay;
  };
  void add_channel(std::vector<int> streams, const Relay::Observer& observer,
                   const std::function<void()>& wake);

  std::list<Channel> channels_;
};

}  // namespace gpurun
