#include <algorithm>

#include "base/descriptor.hpp"
#include "cli/commands.hpp"
#include "detect/plugin_host.hpp"
#include "model/run_record.hpp"
#include "process/bare_relay.hpp"
#include "process/inherited_state.hpp"
#include "report/message.hpp"

namespace gpurun {
namespace {

struct Command {
  std::string_view name;
  std::string_view usage;
  std::string_view help;
  int (*run)(const Arguments&);
  std::string_view own_flags;
};

constexpr Command command_table[] = {
    {"diagnose", "[--json] PATH...", "name the root cause in the saved logs of one job", diagnose_command,
     "json"},
    {"check", "[--json] [--nccl] [-- COMMAND...]", "check this machine, and a job against it", check_command,
     "json nccl"},
    {"arch", "[--json] [--gpu sm_NN] FILE...", "list the GPU architectures in binaries", arch_command,
     "json gpu="},
    {"stacks", "[PID]", "show where each rank of a running job is", stacks_command, ""},
    {"explain", "[CAUSE]", "symptom, cause, fix and false alarms", explain_command, "markdown"},
    {"policy", "show | check FILE", "show the policy in force; validate a file", policy_command, ""},
    {"plugins", "", "list the plugins and rule packs", plugins_command, ""},
    {"slurm", "prolog | task-prolog | epilog", "Slurm's hooks", slurm_command, ""},
};

/// Words kept for commands, so that no script comes to rely on them running a program of that name.
constexpr std::string_view reserved_words[] = {"history", "report"};

void print_help() {
  const auto row = [](const std::string& left, std::string_view right) {
    constexpr std::size_t column = 34;
    const std::string gap = left.size() + 2 > column ? "\n" + std::string(column + 2, ' ')
                                                     : std::string(column - left.size(), ' ');
    return cat("  ", left, gap, right, "\n");
  };
  std::string text =
      "Runs a distributed GPU job, names the cause if it fails, and repairs what is safe to repair.\n\n"
      "Usage:\n" +
      row("gpurun [OPTION...] -- COMMAND...", "run and supervise a job");
  for (const auto& command : command_table)
    text += row(cat("gpurun ", command.name, " ", command.usage), command.help);
  text += "\nOptions (--foo-bar is also the variable GPURUN_FOO_BAR and the policy key foo-bar):\n";
  for (const Option& option : all_options())
    text += row(cat("--", option.name, " ", option.value_name), option.help);
  print(text + row("-h, --help", "show this help") + row("-V, --version", "show the version") +
        "\nA DURATION is 500ms, 40s, 10m, 2h, or a number of seconds.\n"
        "The exit status is the job's own, or 124: gpurun ended the job, 125: gpurun's own error,\n"
        "126: not executable, 127: not found.\n");
}

/// Read from the bare words, since a bad option keeps them from being parsed.
std::string slurm_hook_in(const Strings& words) {
  const auto end = std::ranges::find(words, "--");
  const auto hook = std::find_if(std::find(words.begin(), end, "slurm"), end, [](const std::string& word) {
    return word == "prolog" || word == "task-prolog" || word == "epilog";
  });
  return hook == end ? "" : *hook;
}

int choose_and_run(const Strings& words) {
  Arguments arguments;
  parse_arguments(words, {"help", "version"}, true, arguments);
  const std::string first = arguments.after_separator || arguments.words.empty() ? "" : arguments.words[0];
  const auto* const command = std::ranges::find(command_table, first, &Command::name);
  if (command != std::end(command_table)) {
    const Strings rest(arguments.words.begin() + 1, arguments.words.end());
    arguments.words.clear();
    parse_arguments(rest, split(cat("help ", command->own_flags), ' '), first == "check", arguments);
  }
  if (arguments.has("help")) print_help();
  if (arguments.has("version")) print("gpurun " GPURUN_VERSION "\n");
  if (arguments.has("help") || arguments.has("version")) return 0;
  if (std::ranges::count(reserved_words, first) > 0) {
    throw UserError(cat("this release has no `gpurun ", first, "`"),
                    cat("to run a program of that name, write `gpurun -- ", first, "`"));
  }
  if (command == std::end(command_table)) return run_command(arguments);
  InheritedState::get().unblock_signals();
  return command->run(arguments);
}

}  // namespace

void print(const std::string& text) {
  const int error = write_all(STDOUT_FILENO, text);
  if (error != 0 && error != EPIPE)
    throw UserError(cat("cannot write to standard output: ", errno_text(error)));
}

int dispatch(const Strings& words) {
  try {
    if (!words.empty() && words[0] == bare_relay_flag)
      return run_bare_relay({words.begin() + 1, words.end()});
    if (words.size() == 2 && words[0] == plugin_host_flag) return run_plugin_host(words[1]);
    InheritedState::capture();
    return choose_and_run(words);
  } catch (const std::exception& error) {
    if (const std::string hook = slurm_hook_in(words); !hook.empty()) {
      excuse_slurm_hook(hook, error);
      return 0;
    }
    const auto* const mistake = dynamic_cast<const UserError*>(&error);
    const MessageStyle style = MessageStyle::for_descriptor(STDERR_FILENO);
    write_all(STDERR_FILENO, mistake == nullptr ? style.line("error", error.what()) : style.user_error(*mistake));
  }
  return exit_status::own_error;
}

}  // namespace gpurun
