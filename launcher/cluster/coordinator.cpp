#include "cluster/coordinator.hpp"

#include <algorithm>

#include "cluster/verdict.hpp"

namespace gpurun {

using Kind = Message::Kind;

Coordinator::Coordinator(Membership membership, std::string token, Seconds gathering_time, Seconds now,
                         Outlets outlets)
    : membership_(std::move(membership)),
      token_(std::move(token)),
      gathering_time_(gathering_time),
      started_(now),
      outlets_(std::move(outlets)) {}

std::string Coordinator::name_of_member(int member) const {
  const auto standing = members_.find(member);
  return fmt::format("member {}{}", member, standing == members_.end() ? "" : " on " + standing->second.host);
}

std::string Coordinator::why_refused(const Message& hello, int member, Seconds now) const {
  for (const auto& [name, ours] : membership_.job) {
    const auto theirs = hello.fields.find(name);
    if (theirs != hello.fields.end() && !ours.empty() && !theirs->second.empty() && theirs->second != ours)
      return fmt::format("it runs another job, whose {} is {}", name, ours);
  }
  if (member < 0 || member >= membership_.size) return "its job has all its members";
  const auto known = hello.fields.find("coordinator");
  if (known != hello.fields.end() && known->second != token_)
    return "it is not the one that this member first reached";
  if (const auto standing = members_.find(member); standing != members_.end()) {
    if (standing->second.token != hello.text) return fmt::format("its job has a member {} already", member);
    return hello.attempt == attempt_ || hello.attempt == attempt_ - 1 ? "" : "it is at another attempt";
  }
  if (hello.attempt != attempt_) return "it is at another attempt";
  return ranks_met_ && now - hello.age > *ranks_met_ ? "its ranks had connected before this member started"
                                                     : "";
}

void Coordinator::on_hello(int connection, const Message& hello, Seconds now) {
  const int member = hello.member >= 0 ? hello.member : members_.empty() ? 0 : members_.rbegin()->first + 1;
  if (const std::string why = why_refused(hello, member, now); !why.empty())
    return outlets_.send(connection, {.kind = Kind::refused, .text = why});
  Standing& standing = members_[member];
  if (standing.connection) member_at_.erase(*standing.connection);
  standing.token = hello.text;
  standing.host = hello.host;
  standing.connection = connection;
  member_at_[connection] = member;
  lost_.erase(member);
  given_up_.erase(member);
  outlets_.send(
      connection,
      {.kind = Kind::welcome, .member = member, .host = members_.begin()->second.host, .text = token_});
  // It had voted for this attempt, and missed the answer.
  if (hello.attempt < attempt_) outlets_.send(connection, {.kind = Kind::go, .attempt = hello.attempt});
  for (const Message& message : announced_) outlets_.send(connection, message);
}

void Coordinator::on_message(int connection, const Message& message, Seconds now) {
  const auto known = member_at_.find(connection);
  if (known == member_at_.end()) {
    if (message.kind == Kind::hello) on_hello(connection, message, now);
    return;
  }
  if (message.attempt != attempt_) return;
  const int member = known->second;
  Standing& standing = members_.at(member);
  if (message.kind == Kind::share) return on_share(member, message);
  if (message.kind == Kind::failed || message.kind == Kind::report) {
    set_state(standing, State::failed);
    on_failure(member, now);
  }
  if (message.kind == Kind::report && !standing.report) {
    standing.report = message;
    standing.report->member = member;
    standing.report->host = standing.host;
    standing.report->age = message.age - now;  // Comparable, whenever each arrived.
    missed_a_deadline_ = missed_a_deadline_ || (message.cause && message.cause->urgency == Urgency::overdue);
    set_state(standing, State::reported);
  }
  if (message.kind == Kind::staying) set_state(standing, State::staying);
  if (message.kind == Kind::done) set_state(standing, State::done);
  if (message.kind == Kind::vote) on_vote(member, message);
  on_time(now);
}

/// Not from all to all, which would take a million messages for a thousand members.
void Coordinator::on_share(int member, Message share) {
  share.fields["member"] = fmt::to_string(member);
  share.fields["members"] = fmt::to_string(membership_.size);
  share.fields["coordinator"] = address_;
  if (member != 0) return outlets_.send(0, share);
  std::erase_if(announced_, [&](const Message& earlier) {
    return earlier.kind == Kind::share && earlier.text == share.text;
  });
  announce(std::move(share));
}

void Coordinator::set_state(Standing& standing, State state) {
  if (state <= standing.state) return;
  if (standing.state <= State::failed && state > State::failed) ++settled_;
  standing.state = state;
}

void Coordinator::on_failure(int member, Seconds now) {
  if (failed_at_) return;
  failed_at_ = now;
  announce({.kind = Kind::end, .text = name_of_member(member)});
}

void Coordinator::on_lost(int connection, Seconds now) {
  const auto known = member_at_.extract(connection);
  if (!known) return;
  Standing& standing = members_.at(known.mapped());
  standing.connection.reset();
  if (standing.state != State::done) lost_[known.mapped()] = now;
}

void Coordinator::on_all_lost(Seconds now) {
  while (!member_at_.empty() && member_at_.rbegin()->first != 0) on_lost(member_at_.rbegin()->first, now);
}

void Coordinator::on_ranks_met(Seconds now) {
  if (!ranks_met_) ranks_met_ = now;
}

void Coordinator::set_route(std::string address, std::string interface) {
  if (!interface_.empty() && interface_ != "lo") return;
  address_ = std::move(address);
  interface_ = std::move(interface);
}

bool Coordinator::awaits_reports(Seconds now) const {
  if (now >= failed_at_.value_or(now) + gathering_time_) return false;
  // After the user's own deadline, a member that is still missing has had its time.
  if (lacks_members() && now < started_ + joining_time && !missed_a_deadline_) return true;
  const auto unsettled = std::ranges::count_if(
      given_up_, [&](int member) { return members_.at(member).state <= State::failed; });
  return settled_ + unsettled < std::ssize(members_);
}

void Coordinator::on_time(Seconds now) {
  Strings names;
  std::erase_if(lost_, [&](const auto& lost) {
    if (now < lost.second + returning_time) return false;
    given_up_.insert(lost.first);
    names.push_back(name_of_member(lost.first));
    return true;
  });
  if (!names.empty() && !failed_at_)
    outlets_.note(fmt::format("lost contact with {}; the job goes on", some_of(names)));
  if (now >= started_ + joining_time && !std::exchange(noted_absence_, true) && !failed_at_ &&
      membership_.is_declared && lacks_members())
    outlets_.note(who_never_joined() + "; the job goes on");
  if (failed_at_ && !verdict_at_ && !awaits_reports(now)) give_verdict(now);
  if (!verdict_at_ || has_announced(Kind::abort)) return;
  if (!given_up_.empty()) return announce({.kind = Kind::abort, .text = who_is_missing()});
  if (agreed_ == std::ssize(members_) && lost_.empty()) {
    announce({.kind = Kind::go});
    ++attempt_;
    for (auto& [member, standing] : members_) standing = {standing.token, standing.host, standing.connection};
    announced_.clear();
    failed_at_ = verdict_at_ = std::nullopt;
    settled_ = agreed_ = 0;
    missed_a_deadline_ = false;
  } else if (now >= *verdict_at_ + voting_time) {
    const auto silent = std::ranges::find_if(members_, [&](const auto& standing) {
      return !standing.second.plan || lost_.contains(standing.first);
    });
    announce({.kind = Kind::abort, .text = name_of_member(silent->first) + " did not answer"});
  }
}

std::optional<Seconds> Coordinator::deadline(Seconds now) const {
  std::vector<Seconds> times;
  if (!noted_absence_ && lacks_members()) times.push_back(started_ + joining_time);
  if (!lost_.empty()) times.push_back(now + returning_time / 10);
  if (failed_at_ && !verdict_at_) times.push_back(*failed_at_ + gathering_time_);
  if (verdict_at_ && !has_announced(Kind::abort)) times.push_back(*verdict_at_ + voting_time);
  return times.empty() ? std::nullopt : std::optional(std::ranges::min(times));
}

std::string Coordinator::who_never_joined() const {
  Strings names;
  for (int member = 0; member < membership_.size; ++member) {
    if (!members_.contains(member)) names.push_back(name_of_member(member));
  }
  if (!lacks_members()) return {};
  return fmt::format(
      "{} never joined{}", some_of(names),
      saw_stranger_
          ? " (someone came with another key; give all members one, in a shared home or by --key-file)"
          : "");
}

std::string Coordinator::who_is_missing() const {
  std::map<std::string, Strings> names;
  for (const auto& [member, standing] : members_) {
    const char* const fate = standing.state == State::done      ? "had finished"
                             : standing.state == State::staying ? "went on running"
                             : given_up_.contains(member)       ? "died or got cut off"
                             : standing.state < State::reported ? "did not report in time"
                                                                : nullptr;
    if (fate != nullptr) names[fate].push_back(name_of_member(member));
  }
  Strings parts{who_never_joined()};
  for (const auto& [fate, members] : names) parts.push_back(fmt::format("{} {}", some_of(members), fate));
  std::erase(parts, "");
  return join(parts, ", and ");
}

void Coordinator::give_verdict(Seconds now) {
  verdict_at_ = now;
  std::vector<Message> reports;
  for (const auto& [member, standing] : members_) {
    if (standing.report) reports.push_back(*standing.report);
  }
  Message verdict = merge_reports(reports, static_cast<int>(members_.size()), interface_);
  if (const std::string missing = who_is_missing(); !missing.empty()) verdict.text = missing;
  announce(verdict);
  if (!verdict.text.empty()) announce({.kind = Kind::abort, .text = verdict.text});
}

void Coordinator::on_vote(int member, const Message& vote) {
  Standing& standing = members_.at(member);
  if (!verdict_at_ || !standing.report || standing.plan || has_announced(Kind::abort)) return;
  if (!vote.yes) {
    return announce({.kind = Kind::abort,
                     .text = fmt::format("{} does not retry{}{}", name_of_member(member),
                                         vote.text.empty() ? "" : ": ", vote.text)});
  }
  const auto other =
      std::ranges::find_if(members_, [](const auto& known) { return known.second.plan.has_value(); });
  if (other != members_.end() && other->second.plan != vote.text) {
    return announce(
        {.kind = Kind::abort,
         .text = fmt::format("{} and {} would make different changes; give all members one policy",
                             name_of_member(member), name_of_member(other->first))});
  }
  standing.plan = vote.text;
  ++agreed_;
}

void Coordinator::announce(Message message) {
  message.attempt = attempt_;
  announced_.push_back(message);
  outlets_.broadcast(message);
}

bool Coordinator::has_announced(Kind kind) const {
  return std::ranges::count(announced_, kind, &Message::kind) > 0;
}

}  // namespace gpurun
