#include "launchers/flags.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gpurun {
namespace {

bool is_flag(std::string_view word) { return word.size() > 1 && word[0] == '-' && !to_double(word); }

int edit_words(Strings& words, const FlagEdit& edit, bool in_shell_text) {
  int changed = 0;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    const bool joined = equals != std::string::npos && !contains(words[i].substr(0, equals), " ");
    if (!joined && (!is_flag(words[i]) || i + 1 == words.size() || is_flag(words[i + 1]))) continue;
    std::string& holder = joined ? words[i] : words[i + 1];
    const std::size_t start = joined ? equals + 1 : 0;
    const std::size_t end =
        in_shell_text ? std::min(holder.find_first_of(";&|)<>\n", start), holder.size()) : holder.size();
    const auto value = edit(flag_name(words[i]), holder.substr(start, end - start));
    if (!value) continue;
    holder.replace(start, end - start, in_shell_text ? shell_quoted(*value) : *value);
    ++changed;
  }
  return changed;
}

/// Keeps empty words, so that joining them gives the text back.
Strings split_at_spaces(std::string_view text) {
  Strings words(1);
  for (const char c : text) {
    if (c == ' ') words.emplace_back();
    if (c != ' ') words.back() += c;
  }
  return words;
}

}  // namespace

std::string flag_name(std::string_view word) {
  word = word.substr(0, word.find('='));
  return replace_all(to_lower(word.substr(std::min(word.find_first_not_of("-+"), word.size()))), "_", "-");
}

bool is_shell(std::string_view program) {
  constexpr std::array<std::string_view, 8> shells{"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish"};
  return std::ranges::count(shells, base_name(program)) > 0;
}

std::optional<std::size_t> shell_text_index(const Strings& command) {
  for (std::size_t i = 0; i + 2 < command.size(); ++i) {
    const std::string& option = command[i + 1];
    if (is_shell(command[i]) && option.starts_with('-') && !option.starts_with("--") && option.ends_with('c'))
      return i + 2;
  }
  return std::nullopt;
}

int edit_flags(Strings& command, const FlagEdit& edit) {
  const auto text = shell_text_index(command);
  if (!text) return edit_words(command, edit, false);
  Strings words = split_at_spaces(std::exchange(command[*text], "-"));
  const int changed =
      edit_words(words, edit, true) + edit_words(
                                          command,
                                          [&](const auto& name, const auto& value) {
                                            return value == "-" ? std::nullopt : edit(name, value);
                                          },
                                          false);
  command[*text] = join(words, " ");
  return changed;
}

std::vector<std::pair<std::string, std::string>> flags_in(Strings command) {
  std::vector<std::pair<std::string, std::string>> flags;
  edit_flags(command, [&](const std::string& name, const std::string& value) {
    flags.emplace_back(name, value);
    return std::nullopt;
  });
  return flags;
}

bool remove_flag(Strings& command, const std::string& name) {
  const auto flag = std::find_if(command.begin() + 1, command.end(),
                                 [&](const auto& word) { return is_flag(word) && flag_name(word) == name; });
  if (flag == command.end()) return false;
  const bool has_next_value =
      !contains(*flag, "=") && flag + 1 != command.end() && !is_flag(flag[1]) && !flag[1].ends_with(".py");
  command.erase(flag, flag + (has_next_value ? 2 : 1));
  return true;
}

}  // namespace gpurun
