#pragma once

#include <functional>
#include <map>
#include <vector>

#include "base/duration.hpp"
#include "cluster/membership.hpp"
#include "cluster/message.hpp"

namespace gpurun {

/// The part that member 0 plays for all: it admits the members, gathers their reports, gives one verdict and
/// counts the votes. It does no I/O and reads no clock. Its own gpurun is a member too, on connection 0.
class Coordinator {
 public:
  struct Outlets {
    std::function<void(int connection, const Message&)> send;
    /// To every connection that was welcomed.
    std::function<void(const Message&)> broadcast;
    /// For the user, while the job runs.
    std::function<void(const std::string&)> note;
  };

  /// How long the members have to join, from the coordinator's start.
  static constexpr Seconds joining_time = 20;
  /// How long one that was lost has to come back.
  static constexpr Seconds returning_time = 5;
  static constexpr Seconds voting_time = 15;

  /// `gathering_time` is what the members get, after the first failure, to end their processes and report.
  Coordinator(Membership membership, std::string token, Seconds gathering_time, Seconds now, Outlets outlets);

  void on_message(int connection, const Message& message, Seconds now);
  void on_lost(int connection, Seconds now);
  void on_all_lost(Seconds now);
  /// Someone came without the key, which may be why a member is missing.
  void on_stranger() { saw_stranger_ = true; }
  /// The ranks have met, so a gpurun that starts later belongs to another job.
  void on_ranks_met(Seconds now);
  /// Says how the other hosts reach this one.
  void set_route(std::string address, std::string interface);

  /// Empty if all have.
  [[nodiscard]] std::string who_never_joined() const;

  void on_time(Seconds now);
  /// When `on_time` is due next.
  [[nodiscard]] std::optional<Seconds> deadline(Seconds now) const;

 private:
  enum class State { running, failed, staying, reported, done };

  /// What is known of one member.
  struct Standing {
    std::string token;
    std::string host;
    std::optional<int> connection;
    State state = State::running;
    std::optional<Message> report;
    std::optional<std::string> plan;
  };

  [[nodiscard]] std::string why_refused(const Message& hello, int member, Seconds now) const;
  void on_hello(int connection, const Message& hello, Seconds now);
  void on_share(int member, Message share);
  void on_failure(int member, Seconds now);
  void on_vote(int member, const Message& vote);
  void set_state(Standing& standing, State state);
  [[nodiscard]] bool lacks_members() const {
    return std::ssize(members_) < membership_.size - membership_.spare;
  }
  [[nodiscard]] bool awaits_reports(Seconds now) const;
  void give_verdict(Seconds now);
  [[nodiscard]] std::string who_is_missing() const;
  void announce(Message message);
  [[nodiscard]] bool has_announced(Message::Kind kind) const;
  [[nodiscard]] std::string name_of_member(int member) const;

  Membership membership_;
  std::string token_;
  Seconds gathering_time_;
  Seconds started_;
  Outlets outlets_;
  std::map<int, Standing> members_;
  /// By connection.
  std::map<int, int> member_at_;
  /// By member: since when. One that stays away too long is moved to `given_up_`.
  std::map<int, Seconds> lost_;
  std::set<int> given_up_;
  std::optional<Seconds> ranks_met_;
  std::string address_;
  std::string interface_;
  bool saw_stranger_ = false;
  bool noted_absence_ = false;

  int attempt_ = 1;
  /// In this attempt, for a member that joins late.
  std::vector<Message> announced_;
  std::optional<Seconds> failed_at_;
  std::optional<Seconds> verdict_at_;
  /// The members that are past `failed`, and those that have voted for a retry.
  int settled_ = 0;
  int agreed_ = 0;
  bool missed_a_deadline_ = false;
};

}  // namespace gpurun
