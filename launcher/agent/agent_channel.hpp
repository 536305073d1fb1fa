#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/descriptor.hpp"
#include "base/line_buffer.hpp"
#include "model/event.hpp"
#include "process/event_loop.hpp"

namespace gpurun {

/// The socket that the job's Python agents, and `gpurun stacks`, connect to. Only the job's user can.
/// A closed connection becomes the record "gone".
class AgentChannel {
 public:
  using Handler = std::function<void(const Event&)>;

  static std::string path_in(const std::string& scratch_folder) { return scratch_folder + "/agent"; }

  AgentChannel(EventLoop& loop, const std::string& scratch_folder, Handler on_record);
  ~AgentChannel() = default;
  AgentChannel(const AgentChannel&) = delete;
  AgentChannel& operator=(const AgentChannel&) = delete;

  [[nodiscard]] bool is_open() const { return static_cast<bool>(listener_); }
  /// Reads all that has been sent so far.
  void drain();
  /// Sends a line to every agent that watches its process groups. One that isn't reading misses it.
  void ask_watchers(const std::string& request);
  /// Sends the text to every waiting `gpurun stacks`, and hangs up.
  void answer_inspectors(const std::string& text);

 private:
  struct Peer {
    Descriptor socket;
    EventLoop::Subscription watch;
    LineBuffer received;
    Event identity;
    bool watches = false;
    bool inspects = false;
  };

  void accept_peers();
  void read_peer(int fd);
  void handle_line(Peer& peer, const std::string& line);

  EventLoop& loop_;
  Handler on_record_;
  Descriptor listener_;
  EventLoop::Subscription accepting_;
  std::map<int, Peer> peers_;
};

/// An invalid descriptor, with errno set, if nobody listens there.
Descriptor connect_to_channel(const std::string& scratch_folder);

}  // namespace gpurun
