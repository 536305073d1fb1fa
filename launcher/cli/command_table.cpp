#include "cli/command_table.hpp"

#include <algorithm>

#include "cli/commands.hpp"

namespace gpurun {
namespace {

// clang-format off
constexpr Command command_table[] = {
  {"diagnose", "[--json | --replay [--command WORDS]] PATH...", "name the root cause in the saved logs of one job", diagnose_command, "json replay command=", "policy rules plugin"},
  {"check", "[--json] [--nccl] [-- COMMAND...]", "check this machine, and a job against it", check_command, "json nccl"},
  {"arch", "[--json] [--gpu sm_NN] FILE...", "list the GPU architectures in binaries", arch_command, "json gpu="},
  {"status", "[--json] [RUN]", "show how a job is doing", status_command, "json"},
  {"top", "[RUN]", "the same, live", top_command},
  {"stacks", "[--json] [RUN]", "show where each rank of a running job is", stacks_command, "json"},
  {"history", "[--json]", "list running and past runs, and totals by cause", history_command, "json"},
  {"report", "[--json | --html] [RUN]", "show one run; the last by default", report_command, "json html"},
  {"explain", "[CAUSE]", "symptom, cause, fix and false alarms", explain_command, "markdown"},
  {"policy", "show | check FILE", "show the policy in force; validate a file", policy_command, "", "policy", "show check"},
  {"plugins", "", "list the plugins and rule packs", plugins_command, "", "policy rules plugin"},
  {"slurm", "prolog | task-prolog | epilog", "Slurm's hooks", slurm_command, "", "policy drain apply", "prolog task-prolog epilog"},
  {"help", "[COMMAND]", "show this help, or one command's", help_command},
};

constexpr FlagHelp own_flag_table[] = {
  {"json", "", "print JSON"},
  {"html", "", "print a web page"},
  {"markdown", "", "print every cause, as the manual has them"},
  {"replay", "", "say what gpurun would have done at each line; it takes every option of a job"},
  {"command", "WORDS", "the job's command, for a replay"},
  {"nccl", "", "also run an all-reduce on this host's GPUs"},
  {"gpu", "sm_NN", "say whether such a GPU can run them"},
};
// clang-format on

}  // namespace

std::span<const Command> all_commands() { return command_table; }

std::span<const FlagHelp> all_own_flags() { return own_flag_table; }

const Command* find_command(std::string_view name) {
  const auto* const found = std::ranges::find(command_table, name, &Command::name);
  return found == std::end(command_table) ? nullptr : found;
}

}  // namespace gpurun
