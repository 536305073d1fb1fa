#include "run/team.hpp"

#include <sys/wait.h>

#include <csignal>

#include "base/files.hpp"
#include "base/locations.hpp"

namespace gpurun {
namespace {

using Kind = Message::Kind;

/// Beyond the grace: a stranded member may first need this long to see that it is.
constexpr Seconds gathering_margin = 40;
/// Whoever stops a job does not wait long for it.
constexpr Seconds patience_after_stop = 2;
constexpr int max_links = 4;

}  // namespace

Team::~Team() {
  if (coordinator_ && link_) link_->send_to_admitted(encode({.kind = Kind::bye}));
}

void Team::join(const std::optional<Membership>& membership) {
  if (member_ || !membership) return;
  token_ = fmt::format("{} {} {}", host_name(), getpid(), std::to_string(wall_clock_now()));
  member_.emplace(*membership, Message{.kind = Kind::hello, .host = host_name(), .text = token_}, started_,
                  [this](const Message& message) { send_to_coordinator(message); });
  joined_at_ = monotonic_now();
  open_link();
  absence_timer_ = loop_.after(Coordinator::joining_time, [this] {
    if (!coordinator_ && problem_.empty() && member_->coordinator_host().empty() &&
        member_->membership.is_declared)
      note(absence() + "; the job goes on");
  });
}

void Team::open_link() {
  if (member_->membership.key_file.empty() && user_configuration_folder().empty())
    return give_up("there is no home for the key file; add --key-file");
  if (++links_opened_ > max_links) return give_up("the channel's process keeps failing");
  try {
    link_.reset();
    link_ = std::make_unique<ChannelLink>(loop_, member_->membership,
                                          [this](const auto& news) { on_link_news(news); });
    if (!link_->is_open()) give_up("the channel's process can't be started");
  } catch (const std::system_error& error) {
    give_up(error.what());
  }
}

void Team::give_up(const std::string& why) {
  problem_ = why;
  if (member_->membership.is_declared) console_.note(absence());
}

void Team::on_child(pid_t pid, int wait_status) const {
  if (link_ && pid == link_->pid() && WIFSTOPPED(wait_status)) kill(pid, SIGCONT);
}

void Team::become_coordinator() {
  member_->membership.index = 0;
  const auto send = [this](int connection, const Message& message) {
    if (connection == 0) return hear(message);
    link_->send(connection, encode(message));
    if (message.kind == Kind::welcome) link_->admit(connection);
    if (message.kind == Kind::refused) link_->drop(connection);
  };
  const auto broadcast = [this](const Message& message) {
    const std::string line = encode(message);
    if (link_) link_->send_to_admitted(line);
    // As the others get it, so that all print the same.
    hear(decode_message(line).value_or(message));
  };
  coordinator_ = std::make_unique<Coordinator>(
      member_->membership, token_, policy_.grace + gathering_margin, joined_at_,
      Coordinator::Outlets{send, broadcast, [this](const std::string& text) { note(text); }});
  member_->on_connected(monotonic_now());
}

void Team::on_link_news(const ChannelLink::News& news) {
  using enum ChannelLink::News::Kind;
  const Seconds now = monotonic_now();
  if (news.kind == coordinating && !coordinator_) become_coordinator();
  if (news.kind == unreached) unreached_ = news.text;
  if (news.kind == problem) give_up(news.text);
  if (news.kind == closed && problem_.empty()) link_timer_ = loop_.after(0.1, [this] { open_link(); });
  const Strings route = news.kind == joined ? split(news.text, ' ') : Strings();
  const std::string name = route.size() > 1 ? route[1] : "";
  if (news.kind == joined && (interface_.empty() || interface_ == "lo")) interface_ = name;
  const auto message = news.kind == from ? decode_message(news.text) : std::nullopt;

  if (!coordinator_) {
    if (news.kind == joined) member_->on_connected(now);
    if (news.kind == stranger) saw_other_key_ = true;
    if (message) hear(*message);
    if (news.kind == lost || news.kind == closed) on_lost_coordinator();
    return;
  }
  if (!route.empty()) coordinator_->set_route(route[0], name);
  if (message && news.connection != 0) coordinator_->on_message(news.connection, *message, now);
  if (news.kind == lost) coordinator_->on_lost(news.connection, now);
  if (news.kind == closed) coordinator_->on_all_lost(now);
  if (news.kind == stranger) coordinator_->on_stranger();
  set_deadline_timer();
}

void Team::set_deadline_timer() {
  const Seconds now = monotonic_now();
  const auto due = coordinator_->deadline(now);
  if (!due || (deadline_ && *deadline_ <= *due)) return;
  deadline_ = due;
  deadline_timer_ = loop_.after(std::max(*due - now, 0.0) + 0.001, [this] {
    deadline_.reset();
    coordinator_->on_time(monotonic_now());
    set_deadline_timer();
  });
}

void Team::on_lost_coordinator() {
  if (!member_->on_disconnected()) return;
  lost_at_ = monotonic_now();
  absence_timer_ = loop_.after(Coordinator::returning_time, [this] {
    if (!member_->is_welcome() && problem_.empty() && !member_->has_spoken())
      note(absence() + "; the job goes on");
  });
}

void Team::send_to_coordinator(const Message& message) {
  if (!coordinator_) return link_->send(0, encode(message));
  coordinator_->on_message(0, message, monotonic_now());
  set_deadline_timer();
}

void Team::hear(const Message& message) {
  if (message.kind == Kind::refused) {
    unreached_ = "a gpurun answered, but " + message.text;
    if (link_) link_->drop(0);
  }
  if (message.kind == Kind::bye && member_->on_disconnected()) {
    problem_ = fmt::format("member 0 on {} had ended", member_->coordinator_host());
    link_timer_ = loop_.after(0, [this] { link_.reset(); });
  }
  member_->hear(message, monotonic_now());
}

void Team::tell(Message message) {
  if (member_) member_->say(std::move(message), monotonic_now());
}

void Team::on_ranks_met() {
  if (coordinator_) coordinator_->on_ranks_met(monotonic_now());
}

std::string Team::absence() const {
  if (!member_) return {};
  if (!problem_.empty()) return "this gpurun acts alone: " + problem_;
  if (coordinator_) return coordinator_->who_never_joined();
  if (member_->is_welcome()) return {};
  if (lost_at_) return fmt::format("member 0 on {} died or got cut off", member_->coordinator_host());
  return fmt::format("member 0 was never reached{}{}",
                     unreached_.empty() ? "" : fmt::format(" ({})", unreached_),
                     saw_other_key_ ? "; give all members one key, in a shared home or by --key-file" : "");
}

void Team::wait_for(const std::function<bool()>& condition, bool is_impatient) {
  const auto is_alone = [&] {
    const Seconds limit = lost_at_
                              ? *lost_at_ + Coordinator::returning_time
                              : joined_at_ + (is_impatient ? patience_after_stop : Coordinator::joining_time);
    return !problem_.empty() || (!member_->is_welcome() && monotonic_now() >= limit);
  };
  Seconds deadline = monotonic_now() + policy_.grace + gathering_margin + Coordinator::voting_time;
  while (monotonic_now() < deadline && !is_alone() && !loop_.run_until(condition, 0.1)) {
    if (inbox_.stop_signal() != 0) deadline = std::min(deadline, monotonic_now() + patience_after_stop);
  }
}

Team::Verdict Team::confer(const Message& report) {
  tell(report);
  const std::optional<Message>& verdict = member_->news.verdict;
  wait_for([&] { return verdict.has_value(); }, report.cause && report.cause->urgency == Urgency::overdue);
  if (!verdict) return {.obstacle = absence().empty() ? "member 0 gave no verdict in time" : absence()};
  return {verdict->cause, verdict->member == member_->membership.index, verdict->text};
}

std::string Team::agree(const std::string& plan) {
  if (!member_) return {};
  const int voted_in = member_->attempt();
  tell({.kind = Kind::vote, .yes = true, .text = plan});
  wait_for([&] { return member_->attempt() > voted_in || member_->news.abort; }, false);
  if (member_->attempt() > voted_in) return {};
  return member_->news.abort.value_or(absence().empty() ? "member 0 did not answer in time" : absence());
}

void Team::wait_for_coordinator_to_leave() {
  loop_.run_until([&] { return !member_->is_welcome() || inbox_.stop_signal() != 0; },
                  Coordinator::voting_time);
}

}  // namespace gpurun
