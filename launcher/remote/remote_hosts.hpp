#pragma once

#include <memory>

#include "cluster/channel_link.hpp"
#include "remote/head.hpp"

namespace gpurun {

/// Listens for the watchers of one attempt. If it can't, the job's other hosts simply go unseen.
class RemoteHosts {
 public:
  /// `key_file` is empty for the user's own.
  RemoteHosts(EventLoop& loop, const std::string& key_file, std::function<void(Observation)> observe,
              std::function<void(Finding)> report);
  ~RemoteHosts() { head_.tell_all("bye"); }
  RemoteHosts(const RemoteHosts&) = delete;
  RemoteHosts& operator=(const RemoteHosts&) = delete;

  /// The value for the job's `head_variable`.
  [[nodiscard]] std::string address() const { return address_.spelled(); }
  /// Why no watcher can connect; empty if they can.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  /// Passes a request on to the agents there.
  void ask_agents(const std::string& request) { head_.tell_all("ask " + request); }
  /// Has a process that gives no answer dump its stacks.
  void dump(pid_t number) { head_.tell_about("dump", {number}); }
  void end(const std::set<pid_t>& numbers, Seconds grace);
  void signal(const std::set<pid_t>& numbers, int signal) {
    head_.tell_about(fmt::format("signal {}", signal), numbers);
  }
  /// Ends every rank that is of no use without the others.
  void end_ranks(Seconds grace);
  /// Waits a moment for all that the watchers have seen so far.
  void drain();

 private:
  void on_news(const ChannelLink::News& news);
  void beat();

  EventLoop& loop_;
  HeadAddress address_;
  Head head_;
  std::string problem_;
  ChannelLink link_;
  EventLoop::Subscription beat_;
};

}  // namespace gpurun
