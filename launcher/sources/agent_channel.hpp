#pragma once

#include <array>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "base/descriptor.hpp"
#include "base/line_buffer.hpp"
#include "model/observation.hpp"
#include "process/event_loop.hpp"

namespace gpurun {

/// The socket that the job's Python agents, and `gpurun stacks`, connect to. Only the job's user can.
/// A closed connection becomes the record "gone". A second socket has a name but no file, so that other
/// gpuruns find it after a cleaner has emptied /tmp.
class AgentChannel {
 public:
  using Handler = std::function<void(Observation)>;

  static std::string path_in(const std::string& scratch_folder) { return scratch_folder + "/agent"; }

  AgentChannel(EventLoop& loop, const std::string& scratch_folder, Handler on_record);
  /// For a watcher, whose socket has a name only.
  AgentChannel(EventLoop& loop, Descriptor listener, Handler on_record);
  ~AgentChannel() = default;
  AgentChannel(const AgentChannel&) = delete;
  AgentChannel& operator=(const AgentChannel&) = delete;

  [[nodiscard]] bool is_open() const { return static_cast<bool>(listeners_[0].socket); }
  /// Reads all that has been sent so far.
  void drain();
  /// Sends a line to every agent that watches its process groups. One that isn't reading misses it.
  void ask_agents(const std::string& request);
  /// The same for one process. Returns whether it watches.
  bool ask_agent(pid_t pid, const std::string& request);
  /// Answers the "hold" record of a launcher that waits, and hangs up. With no text, it goes on.
  void answer_holder(pid_t pid, const std::string& text);
  /// Sends the text to every waiting `gpurun stacks`, and hangs up.
  void answer_inspectors(const std::string& text);

 private:
  struct Peer {
    Descriptor socket;
    EventLoop::Subscription watch;
    LineBuffer received;
    Event identity;
    bool watches = false;
    /// The first record's kind: "hello" for an agent's own connection.
    std::string purpose;
  };
  struct Listener {
    Descriptor socket;
    EventLoop::Subscription accepting;
  };

  /// A process outside our pid namespace has no pid here, and could not be told from another such.
  static bool is_unknown(const Peer& peer) {
    return peer.identity.pid == 0 && (peer.purpose == "hello" || peer.purpose == "hold");
  }

  void listen_on(Listener& listener);
  void accept_peers(Listener& listener);
  void read_peer(int fd);
  void handle_line(Peer& peer, const std::string& line);

  EventLoop& loop_;
  Handler on_record_;
  std::array<Listener, 2> listeners_;
  std::map<int, Peer> peers_;
};

/// The pids of this user's gpuruns on this host that may be running a job.
std::set<pid_t> find_gpuruns();
/// An invalid descriptor if that is no gpurun of this user's with a running job.
Descriptor connect_to_gpurun(pid_t pid);

}  // namespace gpurun
