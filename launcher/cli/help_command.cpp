#include "cli/command_table.hpp"
#include "cli/commands.hpp"

namespace gpurun {

int help_command(const Arguments& arguments) {
  if (arguments.words.empty()) {
    print(help_text());
    return 0;
  }
  const Command* const command = find_command(arguments.words[0]);
  if (command == nullptr) {
    Strings names;
    for (const Command& known : all_commands()) names.emplace_back(known.name);
    throw UserError(fmt::format("unknown command `{}`", arguments.words[0]),
                    suggest("command", arguments.words[0], names));
  }
  print(help_text(*command));
  return 0;
}

}  // namespace gpurun
