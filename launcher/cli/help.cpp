// Everything that is written from the tables of commands and options.

#include "cli/command_table.hpp"
#include "model/causes.hpp"

namespace gpurun {
namespace {

using HelpRows = std::vector<std::pair<std::string, std::string>>;

constexpr std::string_view purpose =
    "Runs a distributed GPU job, names the cause if it fails, and repairs what is safe to repair.";
constexpr std::string_view option_forms =
    "--foo-bar is also the variable GPURUN_FOO_BAR and the policy key foo-bar";
constexpr std::string_view durations =
    "A DURATION is 500ms, 40s, 10m, 1h30m, 1:30:00, 1-00:00:00, or a number of seconds.";
constexpr std::string_view statuses =
    "The exit status is the job's own, or 124: gpurun ended the job, 125: gpurun's own error,\n"
    "126: not executable, 127: not found.";

HelpRows usage_rows() {
  HelpRows rows{{"gpurun [OPTION...] -- COMMAND...", "run and supervise a job"}};
  for (const Command& command : all_commands())
    rows.emplace_back(cat("gpurun ", command.name, " ", command.usage), command.help);
  return rows;
}

HelpRows option_rows() {
  HelpRows rows;
  for (const Option& option : all_options())
    rows.emplace_back(cat("--", option.name, " ", option.value_name), option.help);
  rows.insert(rows.end(), {{"--generate man|bash|zsh", "print the man page, or a shell's completion"},
                           {"-h, --help", "show this help"},
                           {"-V, --version", "show the version"}});
  return rows;
}

std::string man_page() {
  const auto roff = [](std::string_view text) {
    return replace_all(replace_all(trim(text), "\\", "\\e"), "-", "\\-") + "\n";
  };
  const auto list = [&](const HelpRows& rows) {
    std::string text;
    for (const auto& [term, help] : rows) text += cat(".TP\n\\fB", trim(roff(term)), "\\fR\n\\&", roff(help));
    return text;
  };
  HelpRows causes;
  for (const CauseInfo& cause : known_causes()) causes.emplace_back(cause.id, cause.meaning);
  const HelpRows files{{"./gpurun.yaml, ~/.config/gpurun/gpurun.yaml, /etc/gpurun/gpurun.yaml",
                        "policies, the strongest first"},
                       {"~/.config/gpurun/key", "the key that a job's members share"},
                       {"~/.local/state/gpurun/runs", "the history"},
                       {"PREFIX/share/doc/gpurun", "the whole manual"}};
  return cat(".TH GPURUN 1 \"\" \"gpurun " GPURUN_VERSION
             "\"\n.nh\n.ad l\n.SH NAME\ngpurun \\- supervise, diagnose and repair distributed GPU jobs\n",
             ".SH SYNOPSIS\n", list(usage_rows()), ".SH DESCRIPTION\n", roff(purpose), ".SH OPTIONS\n",
             roff(cat(option_forms, ". ", durations)), list(option_rows()), ".SH EXIT STATUS\n",
             roff(statuses), ".SH CAUSES\n", list(causes), ".SH FILES\n", list(files));
}

std::string flags_of(const Command& command) {
  std::string words;
  for (const auto& flag : split(command.own_flags, ' ')) words += " --" + replace_all(flag, "=", "");
  return words;
}

std::string words_after(const Command& command) {
  return command.name == "explain" ? join(known_cause_ids(), " ") : std::string(command.subcommands);
}

/// Empty where any value, or a file, may stand.
std::string values_of(const Option& option) {
  if (option.name == "policy") return "default observe resilient";
  if (option.name == "allow") return "slower changes-results";
  return option.value_name == "CAUSE" ? join(known_cause_ids(), " ") : "";
}

std::string bash_completion() {
  std::string options = "--help --version";
  std::string commands;
  std::string after_option;
  std::string after_command;
  Strings valued;
  for (const Option& option : all_options()) {
    options += cat(" --", option.name);
    if (option.value_name.empty()) continue;
    valued.push_back(cat("--", option.name));
    after_option += cat("    --", option.name, ") choices='", values_of(option), "' flags= ;;\n");
  }
  for (const Command& command : all_commands()) {
    commands += cat(" ", command.name);
    after_command += cat("        ", command.name, ") choices='", words_after(command), "' flags+='",
                         flags_of(command), "'; break ;;\n");
  }
  return cat(R"sh(# shellcheck shell=bash
_gpurun() {
    local current=${COMP_WORDS[COMP_CWORD]} index flags=')sh",
             options, "' choices='", commands, R"sh('
    for ((index = 1; index < COMP_CWORD; index++)); do
        case ${COMP_WORDS[index]} in
        )sh",
             join(valued, " | "), R"sh() ((index++)) ;;
        --)
            if declare -F _command_offset >/dev/null; then
                _command_offset $((index + 1))
            elif ((index + 1 == COMP_CWORD)); then
                mapfile -t COMPREPLY < <(compgen -c -- "$current")
            fi
            return
            ;;
        -*) ;;
)sh",
             after_command, R"sh(        *) return ;;
        esac
    done
    case ${COMP_WORDS[COMP_CWORD - 1]} in
)sh",
             after_option, R"sh(    esac
    [[ $current != -* ]] || choices=$flags
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}
complete -o default -F _gpurun gpurun
)sh");
}

std::string zsh_completion() {
  std::string options;
  std::string commands;
  std::string cases;
  for (const Option& option : all_options()) {
    const std::string values = values_of(option);
    const std::string action = !values.empty()                       ? cat("(", values, ")")
                               : contains(option.value_name, "FILE") ? "_files"
                                                                     : " ";
    options += cat("    ",
                   shell_quoted(cat(option.is_list() ? "*" : "", "--", option.name,
                                    option.value_name.empty() ? "" : "=", "[", option.help, "]",
                                    option.value_name.empty()
                                        ? ""
                                        : cat(":", replace_all(option.value_name, ":", "\\:"), ":", action))),
                   "\n");
  }
  for (const Command& command : all_commands()) {
    commands += cat("    ", shell_quoted(cat(command.name, ":", command.help)), "\n");
    const std::string words = words_after(command);
    cases += cat("    ", command.name, ") _arguments $flags", flags_of(command),
                 words.empty() ? "" : cat(" '1: :(", words, ")'"), " '*:file:_files' ;;\n");
  }
  // `options` and `commands` are zsh's own tables, which completing the job's command needs.
  return cat("#compdef gpurun\nlocal -a flags=(\n", options, ") verbs=(\n", commands, R"sh()
local context state state_descr line separator=${words[(i)--]}
typeset -A opt_args
if (( separator < CURRENT )); then
    shift $separator words
    (( CURRENT -= separator ))
    _normal
    return
fi
_arguments $flags --help --version '1: :{_describe command verbs}' '*:: :->rest' && return
[[ $state == rest ]] && case $words[1] in
)sh",
             cases, "    *) _normal ;;\nesac\n");
}

std::string in_columns(const HelpRows& rows) {
  constexpr std::size_t column = 34;
  std::string text;
  for (const auto& [term, help] : rows) {
    text +=
        cat("  ", term.size() + 2 > column ? cat(term, "\n", padded("", column + 2)) : padded(term, column),
            help, "\n");
  }
  return text;
}

}  // namespace

std::string help_text() {
  return cat(purpose, "\n\nUsage:\n", in_columns(usage_rows()), "\nOptions of a job (", option_forms, "):\n",
             in_columns(option_rows()), "\n", durations, "\n", statuses, "\n");
}

std::string help_text(const Command& command) {
  HelpRows rows;
  const Strings own = split(replace_all(command.own_flags, "=", ""), ' ');
  for (const FlagHelp& flag : all_own_flags()) {
    if (std::ranges::count(own, flag.name) > 0)
      rows.emplace_back(cat("--", flag.name, " ", flag.value_name), flag.help);
  }
  const Strings shared = split(command.options, ' ');
  for (const Option& option : all_options()) {
    if (std::ranges::count(shared, option.name) > 0)
      rows.emplace_back(cat("--", option.name, " ", option.value_name), option.help);
  }
  return cat("Usage:\n",
             in_columns({{cat("gpurun ", command.name, " ", command.usage), std::string(command.help)}}),
             rows.empty() ? "" : "\nOptions:\n", in_columns(rows));
}

std::string generated_file(const std::string& kind) {
  const std::string chosen = YamlValue::word(kind, "--generate").choice("kind", {"man", "bash", "zsh"});
  return chosen == "man" ? man_page() : chosen == "bash" ? bash_completion() : zsh_completion();
}

}  // namespace gpurun
