#include "policy/startup.hpp"

#include "model/causes.hpp"

namespace gpurun {
namespace {

constexpr Seconds startup_window = 180;
constexpr Seconds longest_earlier_stage = 60;
constexpr Seconds gpu_launch_window = 30;
constexpr Seconds longest_teardown = 60;

}  // namespace

std::string why_not_startup(const StartupEvidence& evidence, const std::string& cause, Seconds time) {
  if (evidence.trained) return "training had begun";
  if (evidence.ran_on > longest_teardown) return "the job had run on for over a minute after that error";
  if (evidence.ranks_met && time - *evidence.ranks_met > startup_window)
    return "the ranks had met more than 3 minutes before";
  // Without the agent's word on when the failing stage began, all the time before the failure counts.
  if (evidence.may_have_stages && evidence.last_stage_started.value_or(time) > longest_earlier_stage) {
    return "an earlier stage of the script had run for over a minute";
  }
  // Being refused a GPU that it can use, at once, is how a job that is no PyTorch fails to launch.
  const bool refused_a_gpu = cause.starts_with("devices.") || cause == "arch.mismatch" ||
                             (cause == "hardware.gpu" && !evidence.gpu_failed_meanwhile);
  if (is_launch_cause(cause) || (refused_a_gpu && time <= gpu_launch_window)) return {};
  if (!evidence.agent_since)
    return "without the Python agent in the ranks, nothing shows that the job was still starting up";
  if (!evidence.ranks_called && time - *evidence.agent_since > startup_window)
    return "the job had run for more than 3 minutes";
  return {};
}

}  // namespace gpurun
