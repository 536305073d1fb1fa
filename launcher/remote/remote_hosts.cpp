#include "remote/remote_hosts.hpp"

#include <filesystem>

#include "base/files.hpp"
#include "base/locations.hpp"

namespace gpurun {
namespace {

HeadAddress new_address(const std::string& key_file) {
  const std::string token = random_hex(8);
  std::error_code no_folder;
  return {.token = token,
          .slurm_job = environment_value("SLURM_JOB_ID"),
          .host = host_name(),
          .ports = ports_for(token, {}),
          .program = own_executable(),
          .key_file =
              key_file.empty() ? own_key_file() : std::filesystem::absolute(key_file, no_folder).string()};
}

}  // namespace

RemoteHosts::RemoteHosts(EventLoop& loop, const std::string& key_file,
                         std::function<void(Observation)> observe, std::function<void(Finding)> report)
    : loop_(loop),
      address_(new_address(key_file)),
      head_(address_.token,
            {.send = [this](int connection, const std::string& order) { link_.send(connection, order); },
             .drop = [this](int connection) { link_.drop(connection); },
             .observe = std::move(observe),
             .report = std::move(report)}),
      link_(loop, {.index = 0, .hosts = {address_.host}, .ports = address_.ports, .key_file = key_file},
            [this](const ChannelLink::News& news) { on_news(news); }) {}

void RemoteHosts::on_news(const ChannelLink::News& news) {
  using enum ChannelLink::News::Kind;
  if (news.kind == from) head_.on_line(news.connection, news.text);
  if (news.kind == lost && news.text == "timeout") head_.on_timeout(news.connection);
  if (news.kind == lost && news.text != "timeout") head_.on_hangup(news.connection);
  if (news.kind == problem) problem_ = news.text;
  if (news.kind == closed) head_.close_all();
  if (head_.has_watchers() && !beat_) beat();
}

/// Beats are counted, not timed, so that a head which was suspended blames nobody.
void RemoteHosts::beat() {
  beat_ = loop_.after(beat_interval, [this] {
    head_.on_beat();
    beat();
  });
}

void RemoteHosts::end(const std::set<pid_t>& numbers, Seconds grace) {
  head_.tell_about(fmt::format("end {}", std::to_string(grace)), numbers);
}

void RemoteHosts::end_ranks(Seconds grace) { head_.tell_all(fmt::format("end {}", std::to_string(grace))); }

void RemoteHosts::drain() {
  constexpr Seconds patience = 5;
  head_.ask_to_sync();
  if (!loop_.run_until([this] { return head_.is_synced(); }, patience)) head_.give_up_sync();
}

}  // namespace gpurun
