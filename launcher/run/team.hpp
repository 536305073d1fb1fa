#pragma once

#include "cluster/channel_link.hpp"
#include "cluster/coordinator.hpp"
#include "cluster/member.hpp"
#include "process/signal_inbox.hpp"
#include "run/console.hpp"

namespace gpurun {

/// Connects this gpurun's Member, and on member 0 the Coordinator, to the channel and the clock, and waits
/// for their answers. Until `join` finds others, everything here does nothing.
class Team {
 public:
  struct Verdict {
    /// The whole job's; none if this member's own stands.
    std::optional<Finding> cause;
    bool is_own = false;
    /// Why the members can't retry together; empty if they may.
    std::string obstacle;
  };

  Team(const Policy& policy, EventLoop& loop, SignalInbox& inbox, Console& console)
      : policy_(policy), loop_(loop), inbox_(inbox), console_(console) {}
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// The first membership counts.
  void join(const std::optional<Membership>& membership);
  /// Null for a gpurun that is the job's only one.
  [[nodiscard]] const Membership* membership() const { return member_ ? &member_->membership : nullptr; }
  /// By which this host reaches the others; empty if unknown.
  [[nodiscard]] const std::string& interface() const { return interface_; }
  /// Who is out of reach, and why; empty if nobody is known to be.
  [[nodiscard]] std::string absence() const;

  /// The member whose launcher has failed in this attempt; empty if none has said so.
  [[nodiscard]] std::string failed_member() const { return member_ ? member_->news.failed_member : ""; }
  /// What the plugins of other members have shared since the last call.
  std::vector<Fields> take_shared() {
    return member_ ? std::exchange(member_->news.shared, {}) : std::vector<Fields>();
  }

  void tell(Message message);
  void on_ranks_met();
  void on_child(pid_t pid, int wait_status) const;

  /// Reports an attempt that is over, and waits for the verdict.
  Verdict confer(const Message& report);
  /// Votes for a retry with these corrections, and waits. Returns why there is none, or nothing.
  std::string agree(const std::string& plan);
  void refuse(const std::string& reason) { tell({.kind = Message::Kind::vote, .text = reason}); }

  /// It is the coordinator, or has none to leave things to.
  [[nodiscard]] bool speaks_for_job() const {
    return !member_ || coordinator_ || (!member_->is_welcome() && !member_->news.verdict);
  }
  /// A task that exits may have Slurm end the others before the coordinator has had its say.
  void wait_for_coordinator_to_leave();

 private:
  void open_link();
  void give_up(const std::string& why);
  void on_link_news(const ChannelLink::News& news);
  void become_coordinator();
  void send_to_coordinator(const Message& message);
  void hear(const Message& message);
  void on_lost_coordinator();
  void set_deadline_timer();
  void note(const std::string& text) { console_.note(fmt::format("{} ({})", text, what_members_are)); }
  void wait_for(const std::function<bool()>& condition, bool is_impatient);

  const Policy& policy_;
  EventLoop& loop_;
  SignalInbox& inbox_;
  Console& console_;
  Seconds started_ = monotonic_now();
  Seconds joined_at_ = 0;
  std::string token_;
  std::optional<Member> member_;
  std::unique_ptr<Coordinator> coordinator_;

  std::unique_ptr<ChannelLink> link_;
  int links_opened_ = 0;
  std::string interface_;
  /// Why the channel is given up, and why the coordinator has not been reached so far.
  std::string problem_;
  std::string unreached_;
  bool saw_other_key_ = false;
  std::optional<Seconds> lost_at_;

  std::optional<Seconds> deadline_;
  EventLoop::Subscription deadline_timer_;
  EventLoop::Subscription absence_timer_;
  EventLoop::Subscription link_timer_;
};

}  // namespace gpurun
