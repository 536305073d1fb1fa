#include "policy/startup.hpp"

#include <algorithm>

#include "model/causes.hpp"

namespace gpurun {
namespace {

constexpr Seconds startup_window = 180;
constexpr Seconds longest_teardown = 60;

}  // namespace

std::string why_not_startup(const StartupEvidence& evidence, const std::string& cause, Seconds time) {
  if (evidence.trained) return "training had begun";
  if (evidence.ran_on > longest_teardown) return "the job had run on for over a minute after that error";
  if (evidence.ranks_met && time - *evidence.ranks_met > startup_window)
    return "the ranks had met more than 3 minutes before";
  if (is_launch_cause(cause)) return {};
  const Seconds began = std::max(evidence.agent_since.value_or(0), evidence.last_stage_started);
  if (!evidence.ranks_called && time - began > startup_window)
    return "the job had run for more than 3 minutes";
  return {};
}

}  // namespace gpurun
