#include <algorithm>

#include "base/descriptor.hpp"
#include "base/secrets.hpp"
#include "cli/command_table.hpp"
#include "cli/commands.hpp"
#include "detect/plugin_host.hpp"
#include "gpu/probe.hpp"
#include "model/run_record.hpp"
#include "process/bare_relay.hpp"
#include "process/inherited_state.hpp"
#include "process/spawn.hpp"
#include "remote/watcher.hpp"
#include "views/message.hpp"

namespace gpurun {
namespace {

/// Read from the bare words, since a bad option keeps them from being parsed.
std::string slurm_hook_in(const Strings& words) {
  const auto end = !words.empty() && words[0] == "slurm" ? words.end() : words.begin();
  const auto hook = std::find_if(words.begin(), end, [](const std::string& word) {
    return word == "prolog" || word == "task-prolog" || word == "epilog";
  });
  return hook == end ? "" : *hook;
}

int choose_and_run(const Strings& words) {
  Arguments arguments;
  parse_arguments(words, {"help", "version", "generate="}, true, arguments);
  const std::string first = arguments.after_separator || arguments.words.empty() ? "" : arguments.words[0];
  const Command* const command = find_command(first);
  if (command != nullptr) {
    const Strings rest(arguments.words.begin() + 1, arguments.words.end());
    arguments.words.clear();
    parse_arguments(rest, split(fmt::format("help {}", command->own_flags), ' '), first == "check",
                    arguments);
  }
  const std::string answer = arguments.has("help") ? (command == nullptr ? help_text() : help_text(*command))
                             : arguments.has("version") ? "gpurun " GPURUN_VERSION "\n"
                             : arguments.values.contains("generate")
                                 ? generated_file(arguments.values["generate"])
                                 : "";
  print(answer);
  if (!answer.empty()) return 0;
  if (command == nullptr) return run_command(arguments);
  InheritedState::get().unblock_signals();
  return command->run(arguments);
}

}  // namespace

void print(const std::string& text) {
  const int error = write_all(STDOUT_FILENO, text);
  if (error != 0 && error != EPIPE)
    throw UserError(fmt::format("cannot write to standard output: {}", errno_text(error)));
}

void warn(const std::string& text) {
  write_all(STDERR_FILENO, MessageStyle::for_descriptor(STDERR_FILENO).line("warning", text));
}

int dispatch(const Strings& words) {
  try {
    if (!words.empty() && words[0] == bare_relay_flag)
      return run_bare_relay({words.begin() + 1, words.end()});
    if (words.size() == 2 && words[0] == plugin_host_flag) return run_plugin_host(words[1]);
    InheritedState::capture();
    if (words.size() == 1 && words[0] == watcher_flag) return run_watcher();
    if (words.size() == 1 && words[0] == probe_flag) {
      print(run_probe(current_environment(), longest_probe_in_hook).with_trouble());
      return 0;
    }
    // Slurm's hooks see no job output, and the variables that they export must stay as they are.
    if (slurm_hook_in(words).empty()) learn_secrets(current_environment(), words);
    return choose_and_run(words);
  } catch (const std::exception& error) {
    if (const std::string hook = slurm_hook_in(words); !hook.empty()) {
      excuse_slurm_hook(hook, error);
      return 0;
    }
    const auto* const mistake = dynamic_cast<const UserError*>(&error);
    const MessageStyle style = MessageStyle::for_descriptor(STDERR_FILENO);
    write_all(STDERR_FILENO,
              mistake == nullptr ? style.line("error", error.what()) : style.user_error(*mistake));
  }
  return exit_status::own_error;
}

}  // namespace gpurun
