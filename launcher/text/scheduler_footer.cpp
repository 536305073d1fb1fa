#include "text/scheduler_footer.hpp"

#include "text/pattern.hpp"

namespace gpurun {

Strings footer_triggers() {
  return {"Successfully completed.",
          "Exited with exit code",
          "Exit Status:",
          "Exit_status",
          "Exit Code:  ",
          " COMPLETED",
          "=COMPLETED",
          ": FAILED",
          "State=FAILED",
          ": TIMEOUT",
          "State=TIMEOUT",
          ": CANCELLED",
          "State=CANCELLED",
          " PREEMPTED",
          "=PREEMPTED",
          "OUT_OF_MEMORY",
          "NODE_FAIL",
          std::string(start_of_report),
          std::string(output_follows_report)};
}

std::optional<FooterVerdict> footer_verdict_in(std::string_view text) {
  // seff and `scontrol show job`, and the epilogs that sites make of them.
  static const Pattern slurm(
      R"(^(?:Job ?)?State *[:=] *(?P<state>COMPLETED|FAILED|TIMEOUT|CANCELLED|PREEMPTED|OUT_OF_MEMORY|NODE_FAIL)\b)"
      R"((?: \(exit code (?P<status>\d+))?)");
  // LSF's report, PBS's epilogues and `qstat -f`, and `kubectl describe`.
  static const Pattern others(
      R"(^(?:Exited with exit code |Exit Status: +|Exit_status *= *|Exit Code:  +)(?P<status>-?\d+)\b)");
  if (text == "Successfully completed.") return FooterVerdict{"COMPLETED"};
  if (!text.starts_with("Exit") && !text.starts_with("State") && !text.starts_with("Job"))
    return std::nullopt;
  if (auto found = slurm.captures(text); !found["state"].empty())
    return FooterVerdict{std::string(found["state"]), to_int(found["status"]).value_or(0)};
  const auto status = to_int(others.captures(text)["status"]);
  if (!status) return std::nullopt;
  // PBS gives a signal as 256 and its number, and has negative numbers for what it did itself.
  constexpr int pbs_signal_base = 256;
  constexpr int pbs_walltime = -29;
  if (status == pbs_walltime) return FooterVerdict{"TIMEOUT"};
  return FooterVerdict{status == 0 ? "COMPLETED" : "FAILED",
                       *status > pbs_signal_base ? *status - pbs_signal_base / 2 : std::max(*status, 0)};
}

}  // namespace gpurun
