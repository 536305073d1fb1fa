#pragma once

#include <functional>

#include "cluster/membership.hpp"
#include "cluster/message.hpp"

namespace gpurun {

/// One gpurun's side of the talk with the coordinator. Like the Coordinator, it does no I/O and reads no
/// clock.
class Member {
 public:
  /// What the coordinator has said about this attempt.
  struct News {
    /// The member whose launcher has failed; empty if none has.
    std::string failed_member;
    /// From the plugins of other members.
    std::vector<Fields> shared;
    std::optional<Message> verdict;
    /// Why there is no retry.
    std::optional<std::string> abort;
  };

  /// `hello` has its host, and the token that tells this gpurun from any other. It started at `started`.
  Member(Membership place, Message hello, Seconds started, std::function<void(const Message&)> send)
      : membership(std::move(place)), hello_(std::move(hello)), started_(started), send_(std::move(send)) {}

  void on_connected(Seconds now);
  /// Returns whether it had been welcome until now.
  bool on_disconnected();
  void hear(const Message& message, Seconds now);
  /// Sends the message once it is welcome, and again after each broken connection. It says nothing twice.
  void say(Message message, Seconds now);

  [[nodiscard]] bool is_welcome() const { return is_welcome_; }
  /// Empty until it has been welcome.
  [[nodiscard]] const std::string& coordinator_host() const { return coordinator_host_; }
  /// Counts the attempts that the members have made together.
  [[nodiscard]] int attempt() const { return attempt_; }
  [[nodiscard]] bool has_spoken() const { return !said_.empty(); }

  Membership membership;
  News news;

 private:
  Message hello_;
  Seconds started_;
  std::function<void(const Message&)> send_;
  bool is_welcome_ = false;
  std::string coordinator_host_;
  int attempt_ = 1;
  /// In this attempt, and when.
  std::vector<std::pair<Seconds, Message>> said_;
};

}  // namespace gpurun
