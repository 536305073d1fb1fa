#include "cli/commands.hpp"
#include "detect/vocabulary.hpp"

namespace gpurun {

int plugins_command(const Arguments& arguments) {
  if (!arguments.words.empty())
    throw UserError(fmt::format("unexpected argument `{}`", arguments.words[0]),
                    "to add a plugin, write --plugin FILE");
  Configuration configuration = Configuration::from(arguments);
  const auto row = [](const std::string& kind, const std::string& name, const std::string& rest) {
    constexpr std::size_t column = 14;
    print(printable(fmt::format("{}  {}{}", kind, padded(name, column), rest)) + "\n");
  };
  for (const auto& path : configuration.catalog.plugins()) {
    try {
      row("plugin", describe_plugin(path).name, path);
    } catch (const PluginFailure& failure) {
      row("plugin", "(dropped)", fmt::format("{} {}", path, failure.what()));
    }
  }
  for (const auto& warning : configuration.catalog.load_shipped_packs()) row("rules ", "(dropped)", warning);
  for (const auto& pack : configuration.catalog.packs()) {
    const std::string_view file = base_name(pack.path);
    row("rules ", fmt::to_string(file.substr(0, file.rfind('.'))),
        fmt::format("{} ({}{}", pack.path, pack.rule_count, pack.rule_count == 1 ? " rule)" : " rules)"));
  }
  return 0;
}

}  // namespace gpurun
