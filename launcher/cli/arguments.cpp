#include "cli/arguments.hpp"

#include <algorithm>

#include "launchers/flags.hpp"

namespace gpurun {

bool Arguments::has(const std::string& name) const { return std::ranges::count(switches, name) > 0; }

void parse_arguments(const Strings& words, const Strings& switches, bool stop_at_word, Arguments& into) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool is_option = word->size() > 1 && word->starts_with('-');
    if (*word == "--" || (!is_option && stop_at_word)) {
      into.after_separator = *word == "--";
      into.options = {words.begin(), word};
      into.words.insert(into.words.end(), word + (into.after_separator ? 1 : 0), words.end());
      return;
    }
    if (!is_option) {
      into.words.push_back(*word);
      continue;
    }
    const std::string name = *word == "-h" ? "help" : *word == "-V" ? "version" : flag_name(*word);
    if (std::ranges::count(switches, name) > 0) {
      into.switches.push_back(name);
      continue;
    }
    const Option* const option = word->starts_with("--") ? find_option(name) : nullptr;
    const bool is_own = std::ranges::count(switches, name + "=") > 0;
    if (option == nullptr && !is_own) {
      Strings known = option_names();
      for (const auto& own : switches) known.push_back(own.substr(0, own.find('=')));
      const std::string nearest = nearest_word(name, known);
      throw UserError(fmt::format("unknown option `{}`", word->substr(0, word->find('='))),
                      fmt::format("{}; the job's own flags go after `--` and its command",
                                  nearest.empty() ? "`gpurun --help` lists the options"
                                                  : fmt::format("the closest option is `--{}`", nearest)));
    }
    const auto equals = word->find('=');
    std::string value = equals == std::string::npos ? "true" : word->substr(equals + 1);
    if (equals == std::string::npos && (is_own || !option->value_name.empty())) {
      if (++word == words.end() || (word->starts_with("--") && !contains(*word, " ")))
        throw UserError(fmt::format("`--{}` needs a value", name));
      value = *word;
    }
    if (is_own) {
      into.values[name] = value;
      continue;
    }
    for (const auto& item : name == "allow" || name == "drain" ? split(value, ',') : Strings{value}) {
      into.settings.push_back({option, YamlValue::word(item, "--" + name)});
    }
  }
}

}  // namespace gpurun
