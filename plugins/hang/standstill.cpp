#include "standstill.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <gpurun/last_look.hpp>
#include <gpurun/text.hpp>

#include "stalls.hpp"
#include "waits.hpp"

namespace gpurun::hang {
namespace {

using plugin::LastLook;

/// Nobody waits in a collective, so there is less to go by.
constexpr double shortest_stall = 5;
constexpr double longest_checkpoint = 300;

double longest_of(const Ranks& ranks, double Rank::*time) {
  double longest = 0;
  for (const auto& [pid, rank] : ranks) longest = std::max(longest, rank.*time);
  return longest;
}

/// Earlier stays are known only from one sample to another, so the present one is compared likewise.
bool stays_long(const Rank& rank, double now, double seconds, double longest_earlier) {
  return now - rank.here_since >= seconds && rank.sampled_at - rank.here_since > 2 * longest_earlier;
}

/// Why a rank that is in no collective may keep the others waiting; empty if nothing shows that.
std::string good_reason(const Ranks& ranks, double now, double waited) {
  for (const auto& [pid, rank] : ranks) {
    if (rank.group) continue;
    const std::string who = name_of(rank);
    if (waited < longest_checkpoint && is_at_checkpoint(rank))
      return fmt::format("{} was busy with a checkpoint at {}", who, own_frame(rank));
    if (rank.ran_model_at && now - *rank.ran_model_at < std::max(waited / 2, LastLook::shortest_wait))
      return fmt::format("{} was running a model at {}", who, own_frame(rank));
  }
  return {};
}

plugin::Finding note_on_stop(const std::string& text) {
  return {.cause = LastLook::stopped, .notes = {"when the stop came, " + text}};
}

plugin::Finding describe_wait_at_stop(Ranks& ranks, double now) {
  for (auto& [pid, rank] : ranks) rank.waited = rank.group ? now - rank.here_since : 0;
  if (const std::string reason = good_reason(ranks, now, longest_of(ranks, &Rank::waited)); !reason.empty())
    return note_on_stop(reason);
  plugin::Finding finding = describe_hang(ranks);
  if (finding.rank >= 0 && finding.advice.empty())
    finding.notes = {"such a wait is healthy if that rank has long work of its own"};
  return finding;
}

plugin::Finding describe_stall_at_stop(const Ranks& ranks, double now) {
  const double seconds = now - longest_of(ranks, &Rank::here_since);
  if (const std::string reason = good_reason(ranks, now, seconds); !reason.empty())
    return note_on_stop(reason);
  const double longest_earlier = longest_of(ranks, &Rank::longest_idle);
  const bool is_blocked = seconds >= shortest_stall && std::ranges::all_of(ranks, [&](const auto& entry) {
                            const Rank& rank = entry.second;
                            // A rank on another host may be what it waits for.
                            return (rank.is_blocked || !rank.waits_for.empty()) &&
                                   rank.world <= std::ssize(ranks) &&
                                   rank.idle_for > std::max(2 * longest_earlier, seconds / 2);
                          });
  plugin::Finding stall = describe_stall(ranks, seconds);
  if (is_blocked) return stall;
  return note_on_stop(fmt::format("{} had been seen only at {} for {}s", name_of(odd_rank(ranks)),
                                  stall.frame, std::lround(seconds)));
}

}  // namespace

bool waits_unusually_long(const Ranks& ranks, double now, double seconds) {
  const double longest_earlier = longest_of(ranks, &Rank::longest_stay);
  return std::ranges::any_of(ranks, [&](const auto& entry) {
    const Rank& rank = entry.second;
    return rank.group && stays_long(rank, now, seconds, longest_earlier);
  });
}

std::optional<plugin::Finding> describe_standstill(Ranks ranks, double now) {
  if (ranks.empty() || std::ranges::any_of(ranks, [](const auto& entry) { return entry.second.in_debugger; }))
    return std::nullopt;
  resolve_waits(ranks);
  for (auto& [pid, rank] : ranks) {
    if (!rank.is_silent() || !rank.condition.empty()) continue;
    rank.condition = "not answering";
    rank.stack.clear();
  }
  if (waits_unusually_long(ranks, now, LastLook::shortest_wait)) return describe_wait_at_stop(ranks, now);
  const double longest_earlier = longest_of(ranks, &Rank::longest_stay);
  const bool stands_still = std::ranges::all_of(ranks, [&](const auto& entry) {
    const Rank& rank = entry.second;
    return !rank.stack.empty() && stays_long(rank, now, LastLook::shortest_wait, longest_earlier);
  });
  return stands_still ? std::optional(describe_stall_at_stop(ranks, now)) : std::nullopt;
}

}  // namespace gpurun::hang
