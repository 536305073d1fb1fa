#pragma once

#include <span>

#include "cli/arguments.hpp"

namespace gpurun {

/// The one definition of a command, for its parser, `--help`, the man page and the shells' completion.
struct Command {
  std::string_view name;
  std::string_view usage;
  std::string_view help;
  int (*run)(const Arguments&);
  /// Separated by spaces, without dashes, and with `=` after one that takes a value.
  std::string_view own_flags;
  /// Those of a job's options that its own help lists, separated by spaces.
  std::string_view options;
  /// What may follow it, separated by spaces; empty for files.
  std::string_view subcommands;
};

std::span<const Command> all_commands();

/// Null if there is none of that name.
const Command* find_command(std::string_view name);

/// What one of the commands' own flags does, and the word for its value.
struct FlagHelp {
  std::string_view name;
  std::string_view value_name;
  std::string_view help;
};
std::span<const FlagHelp> all_own_flags();

/// `gpurun --help`.
std::string help_text();
/// `gpurun COMMAND --help`.
std::string help_text(const Command& command);

/// `kind` is man, bash or zsh. Throws a UserError for another.
std::string generated_file(const std::string& kind);

}  // namespace gpurun
