#include "stalls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gpurun::hang {
namespace {

/// A file system may take this long to accept a checkpoint, without a byte moving that we can see.
constexpr double longest_quiet_checkpoint = 1800;

bool is_checkpoint_frame(const std::string& frame) {
  const auto holds = [](const std::string& text, const char* part) {
    return text.find(part) != std::string::npos;
  };
  const std::string function = frame.substr(frame.rfind(' ') + 1);
  // In a library, "checkpoint" alone often means activation checkpointing.
  return holds(frame, "/torch/serialization.py") || holds(frame, "/torch/distributed/checkpoint/") ||
         holds(frame, "/safetensors/") || holds(function, "save") ||
         (holds(function, "checkpoint") && !is_library_frame(frame));
}

std::string innermost_own(const plugin::Strings& stack) {
  const auto frame = std::ranges::find_if_not(stack, is_library_frame);
  return frame != stack.end() ? *frame : stack.empty() ? "" : stack[0];
}

}  // namespace

bool is_at_checkpoint(const Rank& rank) { return std::ranges::any_of(rank.stack, is_checkpoint_frame); }

bool shows_progress(const Rank& rank, double quiet_for) {
  // Native code that keeps the GIL may be computing, and of a silent host nothing is known.
  if (rank.is_silent()) return rank.in_debugger || rank.state == 'R' || rank.state == 0;
  if (rank.in_debugger) return true;
  // A rank that waits for its GPU's transfer spins.
  if (rank.group || rank.in_transfer) return false;
  return !rank.is_still ||
         (quiet_for < longest_quiet_checkpoint && rank.waits_for.empty() && is_at_checkpoint(rank));
}

bool seems_stuck(const Rank& rank) {
  return !rank.waits_for.empty() ||
         (rank.has_trained && (rank.is_blocked || rank.in_transfer || rank.world > 1));
}

plugin::Finding describe_stall(const Ranks& ranks, double seconds) {
  const Rank& odd = odd_rank(ranks);
  const std::string time = fmt::format("{}s", std::lround(seconds));
  plugin::Finding finding{
      .cause = "hang.stalled",
      .summary = fmt::format("no rank has moved for {}, and none waits in a collective", time),
      .rank = odd.rank,
      .host = odd.host,
      .frame = innermost_own(odd.stack),
      .details = describe_stacks(ranks)};
  if (odd.waits_for == "lock") {
    finding.summary = fmt::format("the job has waited {} for the lock file {}", time, odd.awaited);
    finding.advice = {fmt::format(
        "if no other job is building or downloading there, the lock is stale: delete {}", odd.awaited)};
  } else if (odd.waits_for == "thread") {
    finding.summary = fmt::format("the program ended {} ago, but its thread `{}` keeps Python from exiting",
                                  time, odd.awaited);
    finding.frame = innermost_own(odd.worker_stack);
    finding.advice = {"start that thread with daemon=True, or end it when the work is done"};
  } else if (odd.waits_for == "loader") {
    finding.summary =
        fmt::format("no rank has moved for {}: {} waits for its DataLoader", time, name_of(odd));
    if (!odd.worker_stack.empty()) finding.frame = innermost_own(odd.worker_stack);
    finding.advice = {
        "see what the dataset's code waits for there: a file system, a server, or a lock that a forked "
        "worker inherited, which multiprocessing_context=\"spawn\" avoids"};
  }
  finding.evidence = {fmt::format("{} is blocked at {}", name_of(odd),
                                  finding.frame.empty() ? "an unknown line" : finding.frame)};
  return finding;
}

plugin::Finding describe_silence(double seconds, const std::string& last_line) {
  return {.cause = "hang.stalled",
          .summary = fmt::format("the job printed no progress line for {}s", std::lround(seconds)),
          .evidence = {last_line.empty() ? "it never printed one" : "the last was: " + last_line},
          .advice = {
              "silence alone does not show what the job waits for; if it was healthy, raise the deadline"}};
}

}  // namespace gpurun::hang
