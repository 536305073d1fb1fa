// The job's ranks, as reports and views show them.

#include <algorithm>

#include "state/job_state.hpp"

namespace gpurun {
namespace {

/// The slowest sampling, twice over, and some slack.
constexpr Seconds silent_after = 12;

std::vector<const Process*> last_of_each_rank(const JobState& state) {
  std::map<int, const Process*> latest;
  for (const auto& [id, process] : state.processes) {
    const bool is_rank = process.called || process.step || !process.is_helper ||
                         (process.hello.uses_other_framework && process.sample);
    if (!process.rank || process.is_torchrun || !is_rank) continue;
    const Process*& known = latest[*process.rank];
    if (known == nullptr || known->since < process.since) known = &process;
  }
  std::vector<const Process*> ranks;
  ranks.reserve(latest.size());
  for (const auto& [rank, process] : latest) ranks.push_back(process);
  return ranks;
}

/// A rank's time in collectives holds the transfer itself, and a backward pass's own work. So its wait is
/// what it spends there beyond the rank that spends least.
template <typename Share>
std::vector<std::optional<double>> waiting_shares(const std::vector<const Process*>& ranks,
                                                  const Share& share_of) {
  std::vector<std::optional<double>> shares;
  double least = 1;
  for (const Process* rank : ranks) {
    shares.push_back(rank->stepped > 0 && ranks.size() > 1 ? std::optional(std::min(share_of(*rank), 1.0))
                                                           : std::nullopt);
    least = std::min(least, shares.back().value_or(1));
  }
  for (auto& share : shares) {
    if (share) *share -= least;
  }
  return shares;
}

std::string state_of(const Process& process, Seconds now) {
  if (process.ended) return "ended";
  if (!process.sample) return "running";
  if (now > process.sampled_at + silent_after) return "silent";
  return process.sample->waits ? "waiting" : process.sample->is_still ? "idle" : "running";
}

}  // namespace

std::vector<RankRecord> JobState::timeline() const {
  const std::vector<const Process*> ranks = last_of_each_rank(*this);
  const auto waiting = waiting_shares(ranks, [](const Process& rank) { return rank.synced / rank.stepped; });
  std::vector<RankRecord> records;
  records.reserve(ranks.size());
  for (const Process* rank : ranks) {
    records.push_back({rank->rank.value_or(0), rank->host, rank->since, rank->met, rank->training,
                       rank->ended, rank->exited_cleanly, waiting[records.size()]});
  }
  return records;
}

std::vector<RankStatus> JobState::rank_statuses() const {
  std::vector<const Process*> ranks = last_of_each_rank(*this);
  if (ranks.empty()) {
    for (const auto& [id, process] : processes) {
      if (process.sample && !process.ended && !process.is_torchrun) ranks.push_back(&process);
    }
  }
  const auto waiting = waiting_shares(ranks, [](const Process& rank) {
    return rank.recent_phases.contains("sync") ? rank.recent_phases.at("sync") / rank.recently_stepped : 0;
  });
  std::vector<RankStatus> statuses;
  statuses.reserve(ranks.size());
  for (const Process* rank : ranks) {
    RankStatus status{rank->rank, rank->host, rank->step, state_of(*rank, now)};
    if (rank->sample) std::tie(status.frame, status.gpu) = std::pair(rank->sample->frame, rank->sample->gpu);
    status.waiting = waiting[statuses.size()];
    for (const auto& [phase, seconds] : rank->recent_phases)
      status.phases[phase] = std::min(seconds / rank->recently_stepped, 1.0);
    statuses.push_back(std::move(status));
  }
  return statuses;
}

}  // namespace gpurun
