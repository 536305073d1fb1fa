#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "process/file_follower.hpp"
#include "process/proc.hpp"
#include "process/terminal.hpp"

namespace gpurun {

/// The job's stdout and stderr. A file goes to the job itself, and is followed. The rest is relayed: through
/// a pipe, or a pseudo-terminal for a terminal. Streams that share a destination share a channel, which
/// keeps their order.
class JobOutput {
 public:
  /// Our end of a channel, and the descriptor that it leads to.
  struct Route {
    int source;
    int destination;
  };
  /// Any thread may call it.
  using ObserverFactory = std::function<Relay::Observer(const std::string& stream_name, bool numbered)>;

  /// `wake` is called, on another thread, when `drained` may have come true.
  JobOutput(const ObserverFactory& make_observer, const std::function<void()>& wake);
  /// Takes over channels from another gpurun.
  JobOutput(const std::vector<Route>& routes, const std::function<void()>& wake);

  /// For SpawnRequest::descriptors.
  [[nodiscard]] std::vector<std::pair<int, int>> job_descriptors() const;
  /// Call once the job has them, or the channels never end.
  void close_job_descriptors();
  /// What /proc shows as the standard output of a process that has the job's.
  [[nodiscard]] const std::string& job_stdout() const { return job_stdout_; }
  /// Returns whether a terminal changed its size.
  bool resize();

  /// Whether the observers have seen all that has been written so far.
  [[nodiscard]] bool has_caught_up() const;
  /// Relays what has been written so far, and no more. Unless the job `failed`, the end of a flood into a
  /// file goes unread.
  void finish(bool failed);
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
  struct File {
    int stream;
    std::unique_ptr<FileFollower> follower;
  };
  void add(std::vector<int> streams, const std::string& name, const ObserverFactory& make_observer,
           const std::function<void()>& wake);
  void add_channel(std::vector<int> streams, const Relay::Observer& observer,
                   const std::function<void()>& wake, Relay::Writer writer = {});

  std::list<Channel> channels_;
  std::vector<File> files_;
  std::string job_stdout_ = process_link(getpid(), "fd/1");
};

/// Whether the path is the file that gpurun's stdout or stderr goes to, which a JobOutput reads already.
bool is_own_output(const std::string& path);

}  // namespace gpurun
