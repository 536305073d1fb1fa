#include "launchers/plain_launch.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "launchers/flags.hpp"
#include "launchers/launcher.hpp"

namespace gpurun {
namespace {

bool only_wraps(std::string_view name) {
  static const Strings wrappers = split(
      "exec env nice ionice nohup setsid time timeout numactl taskset chrt prlimit stdbuf tini uv conda "
      "mamba "
      "micromamba pixi poetry pdm apptainer singularity unshare",
      ' ');
  const Launcher* const launcher = find_launcher(name);
  return launcher != nullptr ? launcher->numbers_ranks : std::ranges::count(wrappers, name) > 0;
}

bool is_python(std::string_view name) {
  if (const Launcher* const launcher = find_launcher(name)) return !launcher->numbers_ranks;
  return name == "python" || name == "python3" || name.starts_with("python3.") || name.ends_with(".py");
}

/// How many words after one of mpirun's flags are its own, though they may name a program such as ssh.
std::size_t paths_after(const std::string& flag) {
  const std::string name = contains(flag, "=") ? "" : flag_name(flag);
  return name.ends_with("mca") ? 2 : name.ends_with("-exec") || name.ends_with("file") ? 1 : 0;
}

/// The start of the file that the word would run; nothing if it names no program.
std::optional<std::string> head_of_program(const std::string& word) {
  const std::string path = contains(word, "/") ? word : program_on_path(word);
  struct stat status {};
  const bool is_image = word.ends_with(".sif") || word.ends_with(".simg") || word.ends_with(".img");
  if (is_image || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      (status.st_mode & S_IXUSR) == 0)
    return std::nullopt;
  const std::string head = read_file(path, 256).value_or("");
  return head.substr(0, head.find('\n'));
}

bool is_simple_launch(const std::string& shell_text) {
  std::string text = replace_all(replace_all(trim(shell_text), ">&", ">"), "\\\n", " ");
  if (text.find_first_of(";&|`(\n") != std::string::npos || contains(text, "<<")) return false;
  std::erase_if(text, [](char c) { return c == '"' || c == '\''; });
  Strings words = split(text, ' ');
  words.erase(words.begin(),
              std::ranges::find_if(words, [](const auto& word) { return !contains(word, "="); }));
  return is_plain_launch(words);
}

}  // namespace

bool is_plain_launch(const Strings& command) {
  for (std::size_t i = 0; i < command.size(); ++i) {
    const std::string& word = command[i];
    const std::string_view name = base_name(word);
    if (i > 0 && (word.starts_with('-') || contains(word, "="))) {
      i += paths_after(word);
      continue;
    }
    // With `:`, mpirun starts other programs beside this one.
    if (is_python(name)) return std::ranges::count(command, ":") == 0;
    if (only_wraps(name)) continue;
    if (is_shell(word)) return shell_text_index(command) == i + 2 && is_simple_launch(command[i + 2]);
    // A wrapper's own arguments are told from a program by looking for one. `-p test` names none.
    const bool may_be_value = i > 0 && command[i - 1].size() == 2 && command[i - 1] != "--" &&
                              command[i - 1].starts_with('-') && !contains(word, "/");
    const auto head = may_be_value ? std::nullopt : head_of_program(word);
    if (head) return head->starts_with("#!") && contains(*head, "python");
    if (i == 0 || name.ends_with(".sh") || word.starts_with('$')) return false;
  }
  return false;
}

}  // namespace gpurun
