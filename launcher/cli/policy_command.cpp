#include "cli/commands.hpp"
#include "config/hook_command.hpp"

namespace gpurun {
namespace {

/// The output is a policy file itself.
void show(const Policy& policy) {
  const auto row = [](const std::string& text, const std::string& origin) {
    constexpr std::size_t column = 44;
    print(fmt::format("{}# {}\n", padded(text, column), printable(origin)));
  };
  print("version: 1\n");
  for (const Option& option : all_options()) {
    const auto origin = policy.origins.find(fmt::to_string(option.name));
    row(fmt::format("{}: {}", option.name == "policy" ? "extends" : option.name, option.spell(policy)),
        origin == policy.origins.end() ? "default" : origin->second.to_string());
  }
  print("on:\n");
  for (const auto& entry : policy.entries) row("  - " + spell_entry(entry), entry.origin.to_string());
}

}  // namespace

int policy_command(const Arguments& arguments) {
  const Strings& words = arguments.words;
  const std::string usage = "write `gpurun policy show` or `gpurun policy check FILE`";
  if (words.empty()) throw UserError("`gpurun policy` needs a subcommand", usage);
  const bool shows = YamlValue::word(words[0], "").choice("subcommand", {"show", "check"}) == "show";
  if (words.size() != (shows ? 1 : 2))
    throw UserError(
        fmt::format("`gpurun policy {}{}", words[0], shows ? "` takes no argument" : "` takes one file"),
        usage);
  if (shows) {
    show(Configuration::from(arguments).policy);
    return 0;
  }
  const Configuration checked({.files = {words[1]}, .flags = arguments.settings});
  for (const PolicyEntry& entry : checked.policy.entries) {
    if (const std::string problem = hook_problem(entry.run); !problem.empty())
      warn(fmt::format("the hook at {} can't run here: {}", entry.origin.to_string(), problem));
  }
  if (const auto& notify = checked.policy.notify) {
    if (const std::string problem = hook_problem(read_hook_command(*notify)); !problem.empty())
      warn("the `notify` command can't run here: " + problem);
  }
  print(fmt::format("{} is a valid policy\n", printable(words[1])));
  return 0;
}

}  // namespace gpurun
