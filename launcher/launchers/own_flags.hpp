#pragma once

#include <algorithm>

#include "launchers/flags.hpp"
#include "launchers/launch.hpp"

namespace gpurun {

/// The flags of a launcher that parses them with argparse. They end at the script.
class OwnFlags {
 public:
  OwnFlags(const JobSpec& job, std::size_t program, const Strings& switches, std::string variable_prefix = {})
      : job_(job), variable_prefix_(std::move(variable_prefix)) {
    const Strings& words = job.command;
    for (std::size_t i = program + 1; i < words.size() && (words[i].starts_with('-') || words[i] == "launch");
         ++i) {
      const std::string name = flag_name(words[i]);
      const bool is_switch = name == "m" || name == "q" || name == "launch" || i + 1 == words.size() ||
                             words[i + 1].starts_with("--") ||
                             std::ranges::any_of(switches, [&](const std::string& known) {
                               return name.size() > 2 && known.starts_with(name);
                             });
      const auto equals = words[i].find('=');
      values_[name] = equals != std::string::npos ? words[i].substr(equals + 1)
                      : is_switch                 ? "1"
                                                  : words[++i];
    }
  }

  /// Only as it is spelt in full.
  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }

  [[nodiscard]] std::string get(const std::string& name, const std::string& otherwise = {}) const {
    // argparse takes any unambiguous start of a flag.
    const auto given = std::ranges::find_if(values_, [&](const auto& flag) {
      return flag.first == name || (flag.first.size() > 1 && name.starts_with(flag.first));
    });
    if (given != values_.end()) return given->second;
    const std::string variable =
        variable_prefix_.empty() ? ""
                                 : job_.variable(variable_prefix_ + to_upper(replace_all(name, "-", "_")));
    return variable.empty() ? otherwise : variable;
  }

 private:
  const JobSpec& job_;
  std::string variable_prefix_;
  std::map<std::string, std::string> values_;
};

}  // namespace gpurun
