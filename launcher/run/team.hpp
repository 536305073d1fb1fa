#pragma once

#include <memory>

#include "cluster/channel_link.hpp"
#include "cluster/coordinator.hpp"
#include "process/signal_inbox.hpp"

namespace gpurun {

/// This gpurun as one of a job's several. Until `join` finds others, everything here does nothing.
class Team {
 public:
  struct Verdict {
    /// The whole job's; none if this member's own stands.
    std::optional<Finding> cause;
    bool is_own = false;
    /// Why the members can't retry together; empty if they may.
    std::string obstacle;
  };

  Team(const Policy& policy, EventLoop& loop, SignalInbox& inbox,
       std::function<void(const std::string&)> note);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// The first membership counts.
  void join(const std::optional<Membership>& membership);
  [[nodiscard]] const std::optional<Membership>& membership() const { return membership_; }
  /// By which this host reaches the others; empty if unknown.
  [[nodiscard]] const std::string& interface() const { return interface_; }
  /// Who is out of reach, and why; empty if nobody is known to be.
  [[nodiscard]] std::string absence() const;

  /// The member whose launcher has failed in this attempt; empty if none has said so.
  [[nodiscard]] const std::string& failed_member() const { return news_.failed_member; }
  std::optional<Finding> take_proof() { return std::exchange(news_.proof, std::nullopt); }

  void tell(Message::Kind kind, Fields fields = {});
  void on_ranks_met();
  void on_child(pid_t pid, int wait_status) const;

  /// Reports an attempt that is over, and waits for the verdict.
  Verdict confer(const Message& report);
  /// Votes for a retry with these corrections, and waits. Returns why there is none, or nothing.
  std::string agree(const std::string& plan);
  void refuse(const std::string& reason);

  /// It is member 0, or has none to leave things to.
  [[nodiscard]] bool speaks_for_job() const { return coordinator_ || (!is_welcome_ && !news_.verdict); }
  /// A task that exits may have Slurm end the others before member 0 has had its say.
  void wait_for_hub_to_leave();

 private:
  /// What member 0 has said about this attempt.
  struct News {
    std::string failed_member;
    std::optional<Finding> proof;
    std::optional<Message> verdict;
    std::optional<std::string> abort;
  };

  void open_link();
  void on_link_news(const ChannelLink::News& news);
  void become_hub();
  void say_hello();
  void post(Message message);
  void deliver(const Message& message);
  void on_hub_message(const Message& message);
  void lose_hub();
  void set_timer();
  /// Why no word will come from member 0; empty while it may.
  [[nodiscard]] std::string why_alone(bool is_impatient) const;
  void wait_for(const std::function<bool()>& condition, bool is_impatient);

  const Policy& policy_;
  EventLoop& loop_;
  SignalInbox& inbox_;
  std::function<void(const std::string&)> note_;
  std::optional<Membership> membership_;
  Seconds started_ = monotonic_now();
  Seconds joined_at_ = 0;
  std::string token_;
  std::string hub_token_;
  std::string hub_host_;
  std::string interface_;
  /// Why the channel is given up, and why member 0 has not been reached so far.
  std::string problem_;
  std::string unreached_;
  bool is_welcome_ = false;
  std::optional<Seconds> lost_at_;
  int links_opened_ = 0;
  int attempt_ = 1;
  /// What this member has said about this attempt, and when, to say it again after a broken connection.
  std::vector<std::pair<Seconds, Message>> outbox_;
  News news_;
  std::unique_ptr<Coordinator> coordinator_;
  std::unique_ptr<ChannelLink> link_;
  std::optional<Seconds> timer_due_;
  EventLoop::Subscription timer_;
  EventLoop::Subscription absence_timer_;
  EventLoop::Subscription reopen_timer_;
};

}  // namespace gpurun
