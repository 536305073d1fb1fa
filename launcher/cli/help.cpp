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
    rows.emplace_back(fmt::format("gpurun {} {}", command.name, command.usage), command.help);
  return rows;
}

HelpRows option_rows() {
  HelpRows rows;
  for (const Option& option : all_options())
    rows.emplace_back(fmt::format("--{} {}", option.name, option.value_name), option.help);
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
    for (const auto& [term, help] : rows)
      text += fmt::format(".TP\n\\fB{}\\fR\n\\&{}", trim(roff(term)), roff(help));
    return text;
  };
  HelpRows causes;
  for (const CauseInfo& cause : known_causes()) causes.emplace_back(cause.id, cause.meaning);
  const HelpRows files{{"./gpurun.yaml, ~/.config/gpurun/gpurun.yaml, /etc/gpurun/gpurun.yaml",
                        "policies, the strongest first"},
                       {"~/.config/gpurun/key", "the key that a job's members share"},
                       {"~/.local/state/gpurun/runs", "the history"},
                       {"PREFIX/share/doc/gpurun", "the whole manual"}};
  return fmt::format(
      "{}.SH SYNOPSIS\n{}.SH DESCRIPTION\n{}.SH OPTIONS\n{}{}.SH EXIT STATUS\n{}.SH CAUSES\n{}.SH FILES\n{}",
      ".TH GPURUN 1 \"\" \"gpurun " GPURUN_VERSION
      "\"\n.nh\n.ad l\n.SH NAME\ngpurun \\- supervise, diagnose and repair distributed GPU jobs\n",
      list(usage_rows()), roff(purpose), roff(fmt::format("{}. {}", option_forms, durations)),
      list(option_rows()), roff(statuses), list(causes), list(files));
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
    options += fmt::format(" --{}", option.name);
    if (option.value_name.empty()) continue;
    valued.push_back(fmt::format("--{}", option.name));
    after_option += fmt::format("    --{}) choices='{}' flags= ;;\n", option.name, values_of(option));
  }
  for (const Command& command : all_commands()) {
    commands += fmt::format(" {}", command.name);
    after_command += fmt::format("        {}) choices='{}' flags+='{}'; break ;;\n", command.name,
                                 words_after(command), flags_of(command));
  }
  return fmt::format("{}{}' choices='{}{}{}{}{}{}{}{}", R"sh(# shellcheck shell=bash
_gpurun() {
    local current=${COMP_WORDS[COMP_CWORD]} index flags=')sh",
                     options, commands, R"sh('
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
    const std::string action = !values.empty()                       ? fmt::format("({})", values)
                               : contains(option.value_name, "FILE") ? "_files"
                                                                     : " ";
    options += fmt::format(
        "    {}\n", shell_quoted(fmt::format(
                        "{}--{}{}[{}]{}", option.is_list() ? "*" : "", option.name,
                        option.value_name.empty() ? "" : "=", option.help,
                        option.value_name.empty()
                            ? ""
                            : fmt::format(":{}:{}", replace_all(option.value_name, ":", "\\:"), action))));
  }
  for (const Command& command : all_commands()) {
    commands += fmt::format("    {}\n", shell_quoted(fmt::format("{}:{}", command.name, command.help)));
    const std::string words = words_after(command);
    cases += fmt::format("    {}) _arguments $flags{}{} '*:file:_files' ;;\n", command.name,
                         flags_of(command), words.empty() ? "" : fmt::format(" '1: :({})'", words));
  }
  // `options` and `commands` are zsh's own tables, which completing the job's command needs.
  return fmt::format("#compdef gpurun\nlocal -a flags=(\n{}) verbs=(\n{}{}{}    *) _normal ;;\nesac\n",
                     options, commands, R"sh()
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
                     cases);
}

std::string in_columns(const HelpRows& rows) {
  constexpr std::size_t column = 34;
  std::string text;
  for (const auto& [term, help] : rows) {
    text += fmt::format(
        "  {}{}\n",
        term.size() + 2 > column ? fmt::format("{}\n{}", term, padded("", column + 2)) : padded(term, column),
        help);
  }
  return text;
}

}  // namespace

std::string help_text() {
  return fmt::format("{}\n\nUsage:\n{}\nOptions of a job ({}):\n{}\n{}\n{}\n", purpose,
                     in_columns(usage_rows()), option_forms, in_columns(option_rows()), durations, statuses);
}

std::string help_text(const Command& command) {
  HelpRows rows;
  const Strings own = split(replace_all(command.own_flags, "=", ""), ' ');
  for (const FlagHelp& flag : all_own_flags()) {
    if (std::ranges::count(own, flag.name) > 0)
      rows.emplace_back(fmt::format("--{} {}", flag.name, flag.value_name), flag.help);
  }
  const Strings shared = split(command.options, ' ');
  for (const Option& option : all_options()) {
    if (std::ranges::count(shared, option.name) > 0)
      rows.emplace_back(fmt::format("--{} {}", option.name, option.value_name), option.help);
  }
  return fmt::format(
      "Usage:\n{}{}{}",
      in_columns({{fmt::format("gpurun {} {}", command.name, command.usage), std::string(command.help)}}),
      rows.empty() ? "" : "\nOptions:\n", in_columns(rows));
}

std::string generated_file(const std::string& kind) {
  const std::string chosen = YamlValue::word(kind, "--generate").choice("kind", {"man", "bash", "zsh"});
  return chosen == "man" ? man_page() : chosen == "bash" ? bash_completion() : zsh_completion();
}

}  // namespace gpurun
