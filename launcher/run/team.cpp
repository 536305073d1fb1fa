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

Team::Team(const Policy& policy, EventLoop& loop, SignalInbox& inbox,
           std::function<void(const std::string&)> note)
    : policy_(policy), loop_(loop), inbox_(inbox), note_(std::move(note)) {}

Team::~Team() {
  if (coordinator_ && link_) link_->send_to_admitted(encode({.kind = Kind::bye}));
}

void Team::join(const std::optional<Membership>& membership) {
  if (membership_ || !membership) return;
  membership_ = membership;
  joined_at_ = monotonic_now();
  open_link();
  absence_timer_ = loop_.after(Coordinator::joining_time, [this] {
    if (!coordinator_ && problem_.empty() && hub_token_.empty() && membership_->is_declared)
      note_(absence() + "; the job goes on");
  });
}

void Team::open_link() {
  const auto give_up = [&](const std::string& why) { on_link_news({"problem", 0, why}); };
  if (membership_->key_file.empty() && user_configuration_folder().empty())
    return give_up("there is no home for the key file; add --key-file");
  if (++links_opened_ > max_links) return give_up("the channel's process keeps failing");
  try {
    if (token_.empty()) token_ = random_hex(8);
    link_.reset();
    link_ =
        std::make_unique<ChannelLink>(loop_, *membership_, [this](const auto& news) { on_link_news(news); });
    if (!link_->is_open()) give_up("the channel's process can't be started");
  } catch (const std::system_error& error) {
    give_up(error.what());
  }
}

void Team::on_child(pid_t pid, int wait_status) const {
  if (link_ && pid == link_->pid() && WIFSTOPPED(wait_status)) kill(pid, SIGCONT);
}

void Team::become_hub() {
  if (coordinator_) return;
  membership_->index = 0;
  const auto send = [this](int peer, const Message& message) {
    if (peer == 0) return on_hub_message(message);
    link_->send(peer, encode(message));
    if (message.kind == Kind::welcome) link_->admit(peer);
    if (message.kind == Kind::refused) link_->drop(peer);
  };
  const auto broadcast = [this](const Message& message) {
    const std::string line = encode(message);
    if (link_) link_->send_to_admitted(line);
    // As the others get it, so that all print the same.
    on_hub_message(decode_message(line).value_or(message));
  };
  coordinator_ = std::make_unique<Coordinator>(*membership_, token_, policy_.grace + gathering_margin,
                                               joined_at_, Coordinator::Outlets{send, broadcast, note_});
  say_hello();
}

void Team::on_link_news(const ChannelLink::News& news) {
  const Seconds now = monotonic_now();
  if (news.kind == "hub") become_hub();
  if (news.kind == "unreached") unreached_ = news.text;
  if (news.kind == "problem") {
    problem_ = news.text;
    if (membership_->is_declared) note_(absence());
  }
  if (news.kind == "closed" && problem_.empty()) reopen_timer_ = loop_.after(0.1, [this] { open_link(); });
  if (news.kind == "joined") {
    const std::string address = news.text.substr(0, news.text.find(' '));
    const std::string name = news.text.substr(std::min(address.size() + 1, news.text.size()));
    if (interface_.empty() || interface_ == "lo") interface_ = name;
    if (coordinator_) coordinator_->set_route(address, name);
    if (!coordinator_) say_hello();
  }
  const auto message = news.kind == "from" ? decode_message(news.text) : std::nullopt;
  if (!coordinator_) {
    if (message) on_hub_message(*message);
    if (news.kind == "lost" || news.kind == "closed") lose_hub();
    return;
  }
  if (message && news.peer != 0) coordinator_->on_message(news.peer, *message, now);
  if (news.kind == "lost") coordinator_->on_lost(news.peer, now);
  if (news.kind == "closed") coordinator_->on_all_lost(now);
  if (news.kind == "stranger") coordinator_->on_stranger();
  set_timer();
}

void Team::set_timer() {
  const Seconds now = monotonic_now();
  const auto due = coordinator_->deadline(now);
  if (!due || (timer_due_ && *timer_due_ <= *due)) return;
  timer_due_ = due;
  timer_ = loop_.after(std::max(*due - now, 0.0) + 0.001, [this] {
    timer_due_.reset();
    coordinator_->on_time(monotonic_now());
    set_timer();
  });
}

void Team::lose_hub() {
  if (!std::exchange(is_welcome_, false)) return;
  lost_at_ = monotonic_now();
  absence_timer_ = loop_.after(Coordinator::returning_time, [this] {
    if (!is_welcome_ && problem_.empty() && outbox_.empty()) note_(absence() + "; the job goes on");
  });
}

void Team::say_hello() {
  Message hello{.kind = Kind::hello,
                .attempt = attempt_,
                .member = membership_->index.value_or(-1),
                .age = monotonic_now() - started_,
                .host = host_name(),
                .text = token_,
                .fields = membership_->job};
  if (!hub_token_.empty()) hello.fields["hub"] = hub_token_;
  deliver(hello);
}

void Team::deliver(const Message& message) {
  if (!coordinator_) return link_->send(0, encode(message));
  coordinator_->on_message(0, message, monotonic_now());
  set_timer();
}

void Team::post(Message message) {
  if (!membership_) return;
  message.attempt = attempt_;
  outbox_.emplace_back(monotonic_now(), message);
  if (is_welcome_) deliver(message);
}

void Team::on_hub_message(const Message& message) {
  if (message.kind == Kind::refused) {
    unreached_ = "a gpurun answered, but " + message.text;
    if (link_) link_->drop(0);
  }
  if (message.kind == Kind::welcome && !std::exchange(is_welcome_, true)) {
    membership_->index = message.member;
    hub_token_ = message.text;
    hub_host_ = message.host;
    lost_at_.reset();
    for (auto [time, unsent] : std::vector(outbox_)) {
      unsent.age += monotonic_now() - time;
      deliver(unsent);
    }
  }
  if (!is_welcome_) return;
  if (message.kind == Kind::bye) {
    problem_ = cat("member 0 on ", hub_host_, " had ended");
    reopen_timer_ = loop_.after(0, [this] { link_.reset(); });
    is_welcome_ = false;
  }
  if (message.attempt != attempt_) return;
  if (message.kind == Kind::end) news_.failed_member = message.text;
  if (message.kind == Kind::proof) news_.proof = message.cause;
  if (message.kind == Kind::verdict) news_.verdict = message;
  if (message.kind == Kind::abort) news_.abort = message.text;
  if (message.kind == Kind::go && !outbox_.empty() && outbox_.back().second.kind == Kind::vote) {
    ++attempt_;
    outbox_.clear();
    news_ = {};
  }
}

void Team::tell(Kind kind, Fields fields) {
  if (std::ranges::none_of(outbox_, [&](const auto& said) {
        return said.second.kind == kind && said.second.fields == fields;
      }))
    post({.kind = kind, .fields = std::move(fields)});
}

void Team::on_ranks_met() {
  if (coordinator_) coordinator_->on_ranks_met(monotonic_now());
}

std::string Team::absence() const {
  if (!membership_) return {};
  if (!problem_.empty()) return "this gpurun acts alone: " + problem_;
  if (coordinator_) return coordinator_->who_never_joined();
  if (is_welcome_) return {};
  if (lost_at_) return cat("member 0 on ", hub_host_, " died or got cut off");
  return cat("member 0 was never reached", unreached_.empty() ? "" : cat(" (", unreached_, ")"),
             contains(unreached_, "another key")
                 ? "; give all members one key, in a shared home or by --key-file"
                 : "");
}

std::string Team::why_alone(bool is_impatient) const {
  const Seconds now = monotonic_now();
  const Seconds limit = lost_at_
                            ? *lost_at_ + Coordinator::returning_time
                            : joined_at_ + (is_impatient ? patience_after_stop : Coordinator::joining_time);
  return !problem_.empty() || (!is_welcome_ && now >= limit) ? absence() : "";
}

void Team::wait_for(const std::function<bool()>& condition, bool is_impatient) {
  Seconds deadline = monotonic_now() + policy_.grace + gathering_margin + Coordinator::voting_time;
  while (monotonic_now() < deadline && why_alone(is_impatient).empty() && !loop_.run_until(condition, 0.1)) {
    if (inbox_.stop_signal() != 0) deadline = std::min(deadline, monotonic_now() + patience_after_stop);
  }
}

Team::Verdict Team::confer(const Message& report) {
  post(report);
  wait_for([&] { return news_.verdict.has_value(); },
           report.cause && report.cause->urgency == Urgency::overdue);
  if (!news_.verdict) return {.obstacle = absence().empty() ? "member 0 gave no verdict in time" : absence()};
  return {news_.verdict->cause, news_.verdict->member == membership_->index, news_.verdict->text};
}

std::string Team::agree(const std::string& plan) {
  if (!membership_) return {};
  const int voted_in = attempt_;
  post({.kind = Kind::vote, .yes = true, .text = plan});
  wait_for([&] { return attempt_ > voted_in || news_.abort; }, false);
  if (attempt_ > voted_in) return {};
  return news_.abort.value_or(absence().empty() ? "member 0 did not answer in time" : absence());
}

void Team::wait_for_hub_to_leave() {
  loop_.run_until([&] { return !is_welcome_ || inbox_.stop_signal() != 0; }, Coordinator::voting_time);
}

void Team::refuse(const std::string& reason) { post({.kind = Kind::vote, .text = reason}); }

}  // namespace gpurun
