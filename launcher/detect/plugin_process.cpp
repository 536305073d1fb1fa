#include "detect/plugin_process.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/duration.hpp"
#include "base/error.hpp"
#include "detect/plugin_host.hpp"
#include "process/spawn.hpp"

namespace gpurun {
namespace {

using Failure = PluginFailure::Kind;

constexpr Seconds plugin_patience = 3;
constexpr int slice_ms = 100;
constexpr int farewell_ms = 500;

}  // namespace

PluginInfo PluginProcess::start(const Fields& facts, const Fields& env, const Handler& handler) {
  auto [ours, theirs] = make_socket_pair(SOCK_STREAM);
  const Spawned host = spawn({.command = {"job-plugin", fmt::to_string(plugin_host_flag), path_},
                              .env = env,
                              .descriptors = {{theirs.get(), STDIN_FILENO}},
                              .executable = "/proc/self/exe"});
  if (host.error != 0)
    throw PluginFailure(Failure::shortage, fmt::format("could not be started ({})", errno_text(host.error)));
  pid_ = host.pid;
  link_ = std::move(ours);
  theirs.reset();

  PluginInfo info;
  deliver({.fields = facts}, [&](const HostMessage& message) {
    const Strings& words = message.words;
    if (message.kind == HostMessage::Kind::described) {
      info = {words[0], split(words[1], ','), split(words[2], ','), {}};
    } else if (message.kind == HostMessage::Kind::watch) {
      info.patterns.push_back(words[0]);
    } else if (handler) {
      handler(message);
    }
  });
  return info;
}

/// Waits at most one slice. Returns false once the host is gone.
bool PluginProcess::exchange_some(std::string_view& unsent) {
  const ssize_t sent =
      unsent.empty() ? 0 : send(link_.get(), unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent > 0) unsent.remove_prefix(static_cast<std::size_t>(sent));
  pollfd link{link_.get(), static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT), 0};
  poll(&link, 1, slice_ms);
  return received_.read_from(link_.get());
}

void PluginProcess::deliver(const Event& event, const Handler& handler) {
  const std::string encoded = encode(event);
  std::string_view unsent = encoded;
  busy_ = true;
  // Summed in slices, so that time spent suspended is not held against the plugin.
  for (Seconds waited = 0, last = monotonic_now(); waited < plugin_patience;) {
    const bool alive = exchange_some(unsent);
    while (const auto line = received_.next()) {
      const auto message = decode_host_message(*line);
      if (!message) throw PluginFailure(Failure::unfit, "sent a garbled message");
      if (message->kind == HostMessage::Kind::failed) throw PluginFailure(Failure::unfit, message->words[0]);
      if (message->kind == HostMessage::Kind::done) {
        busy_ = false;
        return;
      }
      if (message->kind == HostMessage::Kind::busy) waited = 0;
      handler(*message);
    }
    if (!alive) throw PluginFailure(Failure::crash, "crashed");
    const Seconds now = monotonic_now();
    waited += std::min(now - std::exchange(last, now), 2.0 * slice_ms / 1000);
  }
  throw PluginFailure(Failure::stall,
                      fmt::format("did not answer within {}", format_duration(plugin_patience)));
}

PluginProcess::~PluginProcess() {
  if (pid_ < 0) return;
  shutdown(link_.get(), SHUT_WR);
  if (!busy_) wait_readable(link_.get(), farewell_ms);
  end_child(pid_, true);
}

}  // namespace gpurun
