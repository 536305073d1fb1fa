#pragma once

#include "cluster/channel_link.hpp"
#include "remote/protocol.hpp"
#include "sources/agent_channel.hpp"
#include "state/job_state.hpp"

namespace gpurun {

/// One host's connection to the head. It passes the agents' records up and the head's questions down, and
/// after a broken connection it tells everything again. A watcher has one, and so has a member.
class Uplink {
 public:
  struct Setup {
    std::string token;
    Membership way_to_head;
    /// This host has a gpurun of its own, which reports its failures itself.
    bool is_member = false;
    /// Takes the orders that are not about records, split into words. It also hears `welcome` and `sync`, and
    /// `lost` when the connection has broken.
    std::function<void(const Strings&)> on_order;
  };

  /// `state` must have had each observation before `pass_on` gets it.
  Uplink(EventLoop& loop, AgentChannel& agents, const JobState& state, Setup setup);
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;
  ~Uplink() { flush(); }

  void pass_on(const Observation& observation);
  void report(const Finding& finding);

 private:
  void say(Event record);
  void say_about(pid_t pid, const std::string& name, Fields fields = {});
  void flush();
  void on_news(const ChannelLink::News& news);
  void obey(const Strings& order);
  void catch_up();
  void ask(const std::string& request);
  void dump(pid_t pid) const;
  void beat();

  EventLoop& loop_;
  AgentChannel& agents_;
  const JobState& state_;
  Setup setup_;
  std::string id_;
  ChannelLink link_;
  /// The `watching` record of each process that answers questions.
  std::map<pid_t, Event> samplers_;
  std::set<pid_t> unanswered_;
  std::set<pid_t> childless_torchruns_;
  std::vector<Event> outbox_;
  EventLoop::Subscription flush_timer_;
  EventLoop::Subscription beat_timer_;
  bool is_welcome_ = false;
};

}  // namespace gpurun
