#include "cluster/member.hpp"

#include <algorithm>

namespace gpurun {

void Member::on_connected(Seconds now) {
  Message hello = hello_;
  hello.attempt = attempt_;
  hello.member = membership.index.value_or(-1);
  hello.age = now - started_;
  hello.fields.insert(membership.job.begin(), membership.job.end());
  send_(hello);
}

bool Member::on_disconnected() { return std::exchange(is_welcome_, false); }

void Member::say(Message message, Seconds now) {
  const auto earlier = std::ranges::find_if(said_, [&](const auto& said) {
    return said.second.kind == message.kind && said.second.text == message.text;
  });
  const bool is_once_only = message.kind != Message::Kind::report && message.kind != Message::Kind::vote;
  if (earlier != said_.end() && is_once_only && earlier->second.fields == message.fields) return;
  if (earlier != said_.end() && message.kind == Message::Kind::share) said_.erase(earlier);
  message.attempt = attempt_;
  said_.emplace_back(now, message);
  if (is_welcome_) send_(message);
}

void Member::hear(const Message& message, Seconds now) {
  using enum Message::Kind;
  if (message.kind == welcome && !std::exchange(is_welcome_, true)) {
    membership.index = message.member;
    hello_.fields["coordinator"] = message.text;
    coordinator_host_ = message.host;
    // A copy, since an answer may come at once and end the attempt.
    for (auto [time, again] : std::vector(said_)) {
      again.age += now - time;
      send_(again);
    }
  }
  if (!is_welcome_ || message.attempt != attempt_) return;
  if (message.kind == end) news.failed_member = message.text;
  if (message.kind == share) news.shared.push_back(message.fields);
  if (message.kind == verdict) news.verdict = message;
  if (message.kind == abort) news.abort = message.text;
  if (message.kind == go &&
      std::ranges::any_of(said_, [](const auto& said) { return said.second.kind == vote; })) {
    ++attempt_;
    said_.clear();
    news = {};
  }
}

}  // namespace gpurun
