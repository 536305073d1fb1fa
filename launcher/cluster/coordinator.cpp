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
  const auto seat = seats_.find(member);
  return cat("member ", member, seat == seats_.end() ? "" : " on " + seat->second.host);
}

std::string Coordinator::why_refused(const Message& hello, int member, Seconds now) const {
  for (const auto& [name, ours] : membership_.job) {
    const auto theirs = hello.fields.find(name);
    if (theirs != hello.fields.end() && !ours.empty() && !theirs->second.empty() && theirs->second != ours)
      return cat("it runs another job, whose ", name, " is ", ours);
  }
  if (member < 0 || member >= membership_.size) return "its job has all its members";
  const auto hub = hello.fields.find("hub");
  if (hub != hello.fields.end() && hub->second != token_)
    return "it is not the one that this member first met";
  if (const auto seat = seats_.find(member); seat != seats_.end()) {
    if (seat->second.token != hello.text) return cat("its job has a member ", member, " already");
    return hello.attempt == attempt_ || hello.attempt == attempt_ - 1 ? "" : "it is at another attempt";
  }
  if (hello.attempt != attempt_) return "it is at another attempt";
  return ranks_met_ && now - hello.age > *ranks_met_ ? "its ranks met before this member started" : "";
}

void Coordinator::on_hello(int peer, const Message& hello, Seconds now) {
  const int member = hello.member >= 0 ? hello.member : seats_.empty() ? 0 : seats_.rbegin()->first + 1;
  if (const std::string why = why_refused(hello, member, now); !why.empty())
    return outlets_.send(peer, {.kind = Kind::refused, .text = why});
  Seat& seat = seats_[member];
  if (seat.peer) member_of_peer_.erase(*seat.peer);
  seat.token = hello.text;
  seat.host = hello.host;
  seat.peer = peer;
  member_of_peer_[peer] = member;
  lost_.erase(member);
  given_up_.erase(member);
  outlets_.send(
      peer, {.kind = Kind::welcome, .member = member, .host = seats_.begin()->second.host, .text = token_});
  // It had voted for this attempt, and missed the answer.
  if (hello.attempt < attempt_) outlets_.send(peer, {.kind = Kind::go, .attempt = hello.attempt});
  for (const Message& message : announced_) outlets_.send(peer, message);
}

void Coordinator::on_message(int peer, const Message& message, Seconds now) {
  const auto known = member_of_peer_.find(peer);
  if (known == member_of_peer_.end()) {
    if (message.kind == Kind::hello) on_hello(peer, message, now);
    return;
  }
  if (message.attempt != attempt_) return;
  const int member = known->second;
  Seat& seat = seats_.at(member);
  if (message.kind == Kind::waiting && !failed_at_ && !has_announced(Kind::proof)) {
    store_waits_[member] = message.fields;
    if (std::ssize(store_waits_) < membership_.size) return;
    if (auto proof = prove_unshared_file(store_waits_, address_))
      announce({.kind = Kind::proof, .cause = std::move(proof)});
  }
  if (message.kind == Kind::failed || message.kind == Kind::report) {
    set_state(seat, State::failed);
    on_failure(member, now);
  }
  if (message.kind == Kind::report && !seat.report) {
    seat.report = message;
    seat.report->member = member;
    seat.report->host = seat.host;
    seat.report->age = message.age - now;  // Comparable, whenever each arrived.
    missed_a_deadline_ = missed_a_deadline_ || (message.cause && message.cause->urgency == Urgency::overdue);
    set_state(seat, State::reported);
  }
  if (message.kind == Kind::staying) set_state(seat, State::staying);
  if (message.kind == Kind::done) set_state(seat, State::done);
  if (message.kind == Kind::vote) on_vote(member, message);
  on_time(now);
}

void Coordinator::set_state(Seat& seat, State state) {
  if (state <= seat.state) return;
  if (seat.state <= State::failed && state > State::failed) ++settled_;
  seat.state = state;
}

void Coordinator::on_failure(int member, Seconds now) {
  if (failed_at_) return;
  failed_at_ = now;
  announce({.kind = Kind::end, .text = name_of_member(member)});
}

void Coordinator::on_lost(int peer, Seconds now) {
  const auto known = member_of_peer_.extract(peer);
  if (!known) return;
  Seat& seat = seats_.at(known.mapped());
  seat.peer.reset();
  if (seat.state != State::done) lost_[known.mapped()] = now;
}

void Coordinator::on_all_lost(Seconds now) {
  while (!member_of_peer_.empty() && member_of_peer_.rbegin()->first != 0)
    on_lost(member_of_peer_.rbegin()->first, now);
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
  const auto unsettled =
      std::ranges::count_if(given_up_, [&](int member) { return seats_.at(member).state <= State::failed; });
  return settled_ + unsettled < std::ssize(seats_);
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
    outlets_.note(cat("lost contact with ", some_of(names), "; the job goes on"));
  if (now >= started_ + joining_time && !std::exchange(noted_absence_, true) && !failed_at_ &&
      membership_.is_declared && lacks_members())
    outlets_.note(who_never_joined() + "; the job goes on");
  if (failed_at_ && !verdict_at_ && !awaits_reports(now)) give_verdict(now);
  if (!verdict_at_ || has_announced(Kind::abort)) return;
  if (!given_up_.empty()) return announce({.kind = Kind::abort, .text = who_is_missing()});
  if (agreed_ == std::ssize(seats_) && lost_.empty()) {
    announce({.kind = Kind::go});
    ++attempt_;
    for (auto& [member, seat] : seats_) seat = {seat.token, seat.host, seat.peer};
    announced_.clear();
    store_waits_.clear();
    failed_at_ = verdict_at_ = std::nullopt;
    settled_ = agreed_ = 0;
    missed_a_deadline_ = false;
  } else if (now >= *verdict_at_ + voting_time) {
    const auto silent = std::ranges::find_if(
        seats_, [&](const auto& seat) { return !seat.second.plan || lost_.contains(seat.first); });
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
    if (!seats_.contains(member)) names.push_back(name_of_member(member));
  }
  if (!lacks_members()) return {};
  return cat(some_of(names), " never joined",
             saw_stranger_
                 ? " (someone came with another key; give all members one, in a shared home or by --key-file)"
                 : "");
}

std::string Coordinator::who_is_missing() const {
  std::map<std::string, Strings> names;
  for (const auto& [member, seat] : seats_) {
    const char* const fate = seat.state == State::done      ? "had finished"
                             : seat.state == State::staying ? "went on running"
                             : given_up_.contains(member)   ? "died or got cut off"
                             : seat.state < State::reported ? "did not report in time"
                                                            : nullptr;
    if (fate != nullptr) names[fate].push_back(name_of_member(member));
  }
  Strings parts{who_never_joined()};
  for (const auto& [fate, members] : names) parts.push_back(cat(some_of(members), " ", fate));
  std::erase(parts, "");
  return join(parts, ", and ");
}

void Coordinator::give_verdict(Seconds now) {
  verdict_at_ = now;
  std::vector<Message> reports;
  for (const auto& [member, seat] : seats_) {
    if (seat.report) reports.push_back(*seat.report);
  }
  Message verdict = merge_reports(reports, static_cast<int>(seats_.size()), interface_);
  if (const std::string missing = who_is_missing(); !missing.empty()) verdict.text = missing;
  announce(verdict);
  if (!verdict.text.empty()) announce({.kind = Kind::abort, .text = verdict.text});
}

void Coordinator::on_vote(int member, const Message& vote) {
  Seat& seat = seats_.at(member);
  if (!verdict_at_ || !seat.report || seat.plan || has_announced(Kind::abort)) return;
  if (!vote.yes) {
    return announce(
        {.kind = Kind::abort,
         .text = cat(name_of_member(member), " does not retry", vote.text.empty() ? "" : ": ", vote.text)});
  }
  const auto other =
      std::ranges::find_if(seats_, [](const auto& known) { return known.second.plan.has_value(); });
  if (other != seats_.end() && other->second.plan != vote.text) {
    return announce({.kind = Kind::abort,
                     .text = cat(name_of_member(member), " and ", name_of_member(other->first),
                                 " would make different changes; give all members one policy")});
  }
  seat.plan = vote.text;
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
