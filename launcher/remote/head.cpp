#include "remote/head.hpp"

#include <algorithm>
#include <gpurun/plugin.hpp>

#include "model/finding_json.hpp"
#include "sources/agent_record.hpp"

namespace gpurun {

void Head::on_line(int connection, std::string_view line) {
  std::vector<Event> records = unpack(line);
  if (!watchers_.contains(connection)) {
    const bool is_ours = !records.empty() && records[0].field("token") == token_ && !records[0].host.empty();
    return is_ours ? admit(connection, records[0]) : out_.drop(connection);
  }
  Watcher& watcher = watchers_.at(connection);
  watcher.missed_beats = 0;
  set_silent(watcher, false);
  for (Event& record : records) {
    if (record.pid) {
      take(watcher, std::move(record));
    } else if (record.text == "synced") {
      watcher.is_synced = true;
    } else if (record.text == "finding") {
      try {
        Finding finding = whole_finding_from(Json::parse(record.field("finding")));
        finding.host = watcher.host;
        out_.report(std::move(finding));
      } catch (const std::exception&) {
        continue;  // That host has another release of gpurun.
      }
    }
  }
}

void Head::admit(int connection, const Event& greeting) {
  std::vector<int> replaced;
  for (const auto& [earlier, watcher] : watchers_) {
    if (watcher.id == greeting.field("id") || (watcher.has_timed_out && watcher.host == greeting.host))
      replaced.push_back(earlier);
  }
  for (const int earlier : replaced) {
    out_.drop(earlier);
    on_hangup(earlier);
  }
  watchers_[connection] = {.host = greeting.host, .id = greeting.field("id")};
  out_.send(connection, "welcome");
}

pid_t Head::number_of(Watcher& watcher, pid_t pid) {
  constexpr pid_t numbers = 1'000'000'000;
  const auto [known, is_new] = watcher.numbers.try_emplace(pid, plugin::first_remote_number + numbered_);
  if (is_new) numbered_ = (numbered_ + 1) % numbers;
  return known->second;
}

void Head::take(Watcher& watcher, Event record) {
  const pid_t pid = record.pid.value_or(0);
  if (record.text == "hello") {
    watcher.live.try_emplace(pid);
    // That host's clock means nothing here.
    record.fields["started"] = std::to_string(monotonic_now() - to_double(record.field("age")).value_or(0));
  }
  if (!watcher.live.contains(pid)) return;
  watcher.live[pid] = record.rank;
  Observation observation = observation_of(record);
  observation.process.host = watcher.host;
  record.pid = number_of(watcher, pid);
  record.fields["own_pid"] = fmt::to_string(pid);
  if (const auto parent = to_int(record.field("parent")))
    record.fields["parent"] = fmt::to_string(number_of(watcher, *parent));
  if (record.text == "gone") {
    watcher.live.erase(pid);
    watcher.numbers.erase(pid);
  }
  observation.record = std::make_shared<const Event>(std::move(record));
  out_.observe(std::move(observation));
}

void Head::on_hangup(int connection) {
  auto closed = watchers_.extract(connection);
  if (!closed) return;
  Watcher& watcher = closed.mapped();
  set_silent(watcher, false);
  for (const auto& [pid, rank] : std::map(watcher.live)) {
    out_.observe({seen::Milestone::unseen, {watcher.host, pid}});
    take(watcher,
         {.kind = EventKind::process, .text = "gone", .rank = rank, .pid = pid, .host = watcher.host});
  }
}

void Head::on_timeout(int connection) {
  const auto known = watchers_.find(connection);
  if (known == watchers_.end() || known->second.live.empty()) return on_hangup(connection);
  known->second.has_timed_out = true;
  set_silent(known->second, true);
}

void Head::set_silent(Watcher& watcher, bool is_silent) const {
  if (std::exchange(watcher.is_silent, is_silent) != is_silent)
    out_.observe({seen::HostSilence{is_silent}, {watcher.host}});
}

void Head::on_beat() {
  for (auto& [connection, watcher] : watchers_) {
    if (++watcher.missed_beats >= patience && !watcher.live.empty()) set_silent(watcher, true);
  }
}

void Head::tell_all(const std::string& order) {
  for (const auto& [connection, watcher] : watchers_) {
    if (!watcher.is_silent) out_.send(connection, order);
  }
}

void Head::tell_about(const std::string& order, const std::set<pid_t>& numbers) {
  for (const auto& [connection, watcher] : watchers_) {
    std::string pids;
    for (const auto& [pid, number] : watcher.numbers) {
      if (numbers.contains(number)) pids += fmt::format(" {}", pid);
    }
    if (!pids.empty()) out_.send(connection, order + pids);
  }
}

void Head::ask_to_sync() {
  for (auto& [connection, watcher] : watchers_) watcher.is_synced = watcher.is_silent;
  tell_all("sync");
}

bool Head::is_synced() const {
  return std::ranges::all_of(
      watchers_, [](const auto& known) { return known.second.is_synced || known.second.live.empty(); });
}

void Head::give_up_sync() {
  for (auto& [connection, watcher] : watchers_) {
    if (!watcher.is_synced && !watcher.live.empty()) set_silent(watcher, true);
  }
}

}  // namespace gpurun
