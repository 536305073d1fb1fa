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
  /// What may follow it, separated by spaces; empty for files.
  std::string_view subcommands;
};

std::span<const Command> all_commands();

/// `--help`.
std::string help_text();

/// `kind` is man, bash or zsh. Throws a UserError for another.
std::string generated_file(const std::string& kind);

}  // namespace gpurun
