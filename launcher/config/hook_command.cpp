#include "config/hook_command.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "config/options.hpp"

namespace gpurun {
namespace {

constexpr const char* hook_shell = "/bin/sh";

/// A word that names code to run. Other arguments are the program's own business.
struct CodeWord {
  /// Its position in a list, or its offset in a shell's text.
  std::size_t place;
  std::string text;
  bool is_program = false;
};

/// The program, and the script if the program is an interpreter.
std::vector<CodeWord> code_words(std::vector<CodeWord> words) {
  const auto program = std::ranges::find_if(words, [](const CodeWord& word) {
    return !contains(word.text, "=") && base_name(word.text) != "env" && word.text != "exec";
  });
  if (program == words.end() || program->text.starts_with('-')) return {};
  program->is_program = true;
  static const Strings interpreters{"sh", "bash", "dash", "zsh", "python", "perl", "ruby", "node"};
  const std::string_view name = base_name(program->text);
  if (std::ranges::count(interpreters, name.substr(0, name.find_last_not_of("0123456789.") + 1)) == 0)
    return {*program};
  for (auto word = program + 1; word != words.end(); ++word) {
    if (!word->text.starts_with('-')) return {*program, *word};
    // Other flags may take a value, or the code itself.
    if (word->text.find_first_not_of("-uxB") != std::string::npos &&
        !(name.ends_with("sh") && word->text == "-e"))
      break;
  }
  return {*program};
}

std::vector<CodeWord> code_in_list(const Strings& command) {
  std::vector<CodeWord> words;
  for (const auto& word : command) words.push_back({words.size(), word});
  return code_words(std::move(words));
}

/// Of each simple command, up to the first thing that only a shell can follow.
std::vector<CodeWord> code_in_script(std::string_view script) {
  std::vector<CodeWord> code;
  std::vector<CodeWord> words;
  const auto end_command = [&] {
    for (CodeWord& word : code_words(std::exchange(words, {}))) {
      if (word.text.find_first_of("$*?<>") == std::string::npos) code.push_back(std::move(word));
    }
  };
  for (std::size_t at = 0; at < script.size();) {
    std::size_t end = at;
    while (end < script.size() && !contains(" \t\n;|&", script.substr(end, 1))) {
      const bool opens_quote = script[end] == '\'' || script[end] == '"';
      end = (opens_quote ? std::min(script.find(script[end], end + 1), script.size() - 1) : end) + 1;
    }
    const std::string word(script.substr(at, end - at));
    if (word == "cd" || contains(word, "<<") || word.find_first_of("(`\\#") != std::string::npos) break;
    if (!word.empty()) words.push_back({at, word});
    if (end < script.size() && script[end] != ' ' && script[end] != '\t') end_command();
    at = end + 1;
  }
  end_command();
  return code;
}

std::string without_quotes(const std::string& word) {
  return replace_all(replace_all(word, "'", ""), "\"", "");
}

/// Empty if there is no such file, or the word finds it as it is.
std::string beside_policy(const std::string& word, bool is_program, const Origin& origin) {
  std::error_code missing;
  const std::string path = resolve_path(word, origin);
  const bool is_bare_program = is_program && !contains(word, "/");
  if (!std::filesystem::is_regular_file(path, missing)) return {};
  if (is_bare_program ? !program_on_path(word).empty() || access(path.c_str(), X_OK) != 0 : path == word)
    return {};
  return replace_all(std::filesystem::absolute(path, missing).string(), "/./", "/");
}

}  // namespace

Strings read_hook_command(const YamlValue& run) {
  if (run.is_list()) {
    Strings command = run.texts();
    for (auto& word : command) word = expand_home(word);
    for (const auto& [place, text, is_program] : code_in_list(command)) {
      if (const std::string path = beside_policy(text, is_program, run.origin()); !path.empty())
        command[place] = path;
    }
    return command;
  }
  std::string script = run.text();
  const std::vector<CodeWord> code = code_in_script(script);
  for (auto word = code.rbegin(); word != code.rend(); ++word) {
    const std::string path = beside_policy(without_quotes(word->text), word->is_program, run.origin());
    if (!path.empty()) script.replace(word->place, word->text.size(), shell_quoted(path));
  }
  return {hook_shell, "-c", script};
}

std::string hook_problem(const Strings& command) {
  const bool is_script = command.size() == 3 && command[0] == hook_shell && command[1] == "-c";
  for (const auto& [place, text, is_program] :
       is_script ? code_in_script(command[2]) : code_in_list(command)) {
    const std::string path = is_script ? without_quotes(text) : text;
    if (is_program && !contains(path, "/")) {
      // A shell has commands of its own, but none with a dot in its name.
      const bool may_be_builtin = is_script && path.find('.', 1) == std::string::npos;
      if (!may_be_builtin && program_on_path(path).empty()) return fmt::format("{}: command not found", path);
    } else if (access(path.c_str(), is_program ? X_OK : R_OK) != 0) {
      const int error = errno;
      return fmt::format("{}: {}", path, error == EACCES ? why_cannot_run(path, error) : errno_text(error));
    }
  }
  return {};
}

}  // namespace gpurun
