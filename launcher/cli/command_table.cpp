#include "cli/command_table.hpp"

#include "cli/commands.hpp"

namespace gpurun {
namespace {

// clang-format off
constexpr Command command_table[] = {
  {"diagnose", "[--json | --replay [--command WORDS]] PATH...", "name the root cause in the saved logs of one job", diagnose_command, "json replay command="},
  {"check", "[--json] [--nccl] [-- COMMAND...]", "check this machine, and a job against it", check_command, "json nccl"},
  {"arch", "[--json] [--gpu sm_NN] FILE...", "list the GPU architectures in binaries", arch_command, "json gpu="},
  {"stacks", "[PID]", "show where each rank of a running job is", stacks_command},
  {"history", "[--json]", "list past runs, and totals by cause", history_command, "json"},
  {"report", "[--json | --html] [RUN]", "show one run; the last by default", report_command, "json html"},
  {"explain", "[CAUSE]", "symptom, cause, fix and false alarms", explain_command, "markdown"},
  {"policy", "show | check FILE", "show the policy in force; validate a file", policy_command, "", "show check"},
  {"plugins", "", "list the plugins and rule packs", plugins_command},
  {"slurm", "prolog | task-prolog | epilog", "Slurm's hooks", slurm_command, "", "prolog task-prolog epilog"},
};
// clang-format on

}  // namespace

std::span<const Command> all_commands() { return command_table; }

}  // namespace gpurun
