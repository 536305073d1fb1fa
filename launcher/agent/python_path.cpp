#include "agent/python_path.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/files.hpp"
#include "launchers/flags.hpp"
#include "process/spawn.hpp"

namespace gpurun {
namespace {

constexpr std::string_view path_variable = "PYTHONPATH";
constexpr std::size_t most_scripts = 32;

bool is_name_letter(char c) { return is_alnum(c) || c == '_'; }

bool is_condition(std::string_view before) {
  return std::ranges::any_of(
      std::array{"[ ", "test ", "case ", "ifdef ", "ifndef ", "ifeq", "ifneq", "$?", "$(if "},
      [&](const char* sign) { return contains(before, sign); });
}

void add_use(std::string_view before, std::string_view after, PythonPathUses& uses) {
  // Only the command that it stands in.
  before.remove_prefix(before.find_last_of(";&|") + 1);
  const bool has_braces = before.ends_with("${");
  if (has_braces && after.starts_with(':')) after.remove_prefix(1);
  if (has_braces && after.starts_with('+')) {
    uses.appends_if_set = true;
  } else if (is_condition(before) || trim(after).starts_with("?=") ||
             (has_braces && !after.starts_with('}') && !after.starts_with("-}"))) {
    uses.tests = true;
  } else if ((before.ends_with('$') || has_braces || before.ends_with("$(")) &&
             !contains(before, "PYTHONPATH:+") && !contains(before, "PYTHONPATH+")) {
    const std::size_t left = before.find_last_not_of("${(\"");
    const std::size_t right = after.find_first_not_of("-})\"");
    uses.appends = uses.appends || (left != std::string_view::npos && before[left] == ':') ||
                   (right != std::string_view::npos && after[right] == ':');
  }
}

/// Empty for anything but a regular file of text. Reading a pipe would take the job's input.
std::string read_script(const std::string& path) {
  struct stat status {};
  if (path.ends_with(".py") || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const std::string head = read_file(path, 128).value_or("");
  const bool is_python = head.starts_with("#!") && contains(head.substr(0, head.find('\n')), "python");
  return is_python || contains(head, {"\0", 1}) ? "" : read_file(path).value_or("");
}

/// The scripts that a script names. In `$HERE/env.sh`, the variable is taken for the script's own folder.
Strings scripts_named_in(std::string text, const std::string& folder) {
  std::erase_if(text, [](char c) { return c == '"' || c == '\''; });
  std::ranges::replace_if(
      text,
      [](char c) {
        return contains("\t\n;&|", {&c, 1});
      },
      ' ');
  const Strings words = split(text, ' ');
  Strings paths;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "make") paths.insert(paths.end(), {"Makefile", "makefile", "GNUmakefile"});
    const bool is_run = i > 0 && (words[i - 1] == "source" || words[i - 1] == "." || is_shell(words[i - 1]));
    if (!is_run && !word.ends_with(".sh") && !word.ends_with(".bash") && !word.starts_with("./")) continue;
    const std::size_t variable = word.find_last_of("$)");
    const std::size_t slash = std::min(word.find('/', variable), word.size());
    const std::string rest = variable == std::string::npos ? "/" + word : word.substr(slash);
    paths.insert(paths.end(), {expand_home(word), "." + rest, folder + rest});
  }
  return paths;
}

PythonPathUses uses_in(const JobSpec& job) {
  PythonPathUses uses;
  Strings paths = scripts_named_in(join(job.command, " "), ".");
  paths.push_back(find_program(job.command.at(0), job.env).value_or(""));
  if (const auto text = shell_text_index(job.command)) add_python_path_uses(job.command[*text], uses);
  std::set<std::string> seen;
  for (std::size_t next = 0; next < paths.size() && seen.size() < most_scripts; ++next) {
    const std::string path = paths[next];
    const std::string text = read_script(path);
    if (text.empty() || !seen.insert(text).second) continue;
    add_python_path_uses(text, uses);
    const Strings more = scripts_named_in(text, contains(path, "/") ? path.substr(0, path.rfind('/')) : ".");
    paths.insert(paths.end(), more.begin(), more.end());
  }
  return uses;
}

}  // namespace

void add_python_path_uses(std::string_view script, PythonPathUses& uses) {
  for (const std::string& whole : split(script, '\n')) {
    const std::string_view line = trim(whole).starts_with('#') ? std::string_view() : whole;
    for (auto at = line.find(path_variable); at != std::string_view::npos;
         at = line.find(path_variable, at + 1)) {
      const std::string_view before = line.substr(0, at);
      const std::string_view after = line.substr(at + path_variable.size());
      if ((before.empty() || !is_name_letter(before.back())) && (after.empty() || !is_name_letter(after[0])))
        add_use(before, after, uses);
    }
  }
}

std::optional<std::string> python_path_with(const std::string& agent_folder, const JobSpec& job) {
  const std::string path = job.variable(std::string(path_variable));
  if (std::ranges::count(split(path, ':'), agent_folder) > 0) return path;
  if (!path.empty()) return fmt::format("{}:{}", agent_folder, path);
  const PythonPathUses uses = uses_in(job);
  if (uses.tests || (uses.appends && uses.appends_if_set)) return std::nullopt;
  // If no script adds to it, the agent takes the empty entry out again.
  return agent_folder + (uses.appends ? ":" : "");
}

}  // namespace gpurun
