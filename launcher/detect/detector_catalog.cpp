#include "detect/detector_catalog.hpp"

#include <malloc.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/locations.hpp"
#include "text/required_literals.hpp"

namespace gpurun {
namespace {

constexpr std::size_t max_site_rules = 4000;
constexpr std::size_t max_site_alternatives = 8000;
constexpr std::size_t room_for_shipped_rules = 500;

/// `kind` is the folder's name in a configuration folder, and `variable` holds more folders.
Strings search(Strings files, const std::string& variable, const std::string& kind, const Strings& suffixes,
               const std::string& shipped_folder) {
  Strings folders = split(environment_value(variable), ':');
  for (const auto& folder : configuration_folders()) folders.push_back(fmt::format("{}/{}", folder, kind));
  folders.push_back(shipped_folder);
  for (const auto& folder : folders) {
    for (const auto& path : list_folder(expand_home(folder))) {
      const bool wanted =
          std::ranges::any_of(suffixes, [&](const auto& suffix) { return to_lower(path).ends_with(suffix); });
      const auto same_name = [&](const std::string& known) { return base_name(known) == base_name(path); };
      // A user's `nccl.yaml` adds to the shipped pack of that name; a plugin replaces its namesake.
      const bool hidden =
          kind == "plugins" ? std::ranges::any_of(files, same_name) : std::ranges::count(files, path) > 0;
      if (wanted && !hidden) files.push_back(path);
    }
  }
  return files;
}

}  // namespace

DetectorCatalog::DetectorCatalog(const Strings& named_packs, const Strings& named_plugins) {
  const std::string shipped_rules = shipped_rules_folder() + "/";
  for (const auto& path :
       search(named_packs, "GPURUN_RULES_PATH", "rules", {".yaml", ".yml"}, shipped_rules_folder())) {
    Pack& pack = packs_.emplace_back(Pack{path, path.starts_with(shipped_rules)});
    if (pack.shipped) continue;
    load(pack);
    extended_ = true;
  }
  site_rule_count_ = rules_.size();
  if (site_rule_count_ > max_site_rules)
    throw UserError(fmt::format("there are more than {} rules", max_site_rules));
  std::size_t alternatives = 0;
  for (const Rule& rule : rules_) alternatives += required_literals(rule.match.expression()).size();
  if (alternatives > max_site_alternatives)
    throw UserError(
        fmt::format("the rules' patterns have more than {} alternatives in all", max_site_alternatives));
  for (const Rule& rule : rules_) check_rule(rule);
  if (site_rule_count_ > 0) {
    // The helpers are forked next, and would each keep what is moved or freed later.
    rules_.reserve(site_rule_count_ + room_for_shipped_rules);
    malloc_trim(0);
  }

  plugins_ = search(named_plugins, "GPURUN_PLUGIN_PATH", "plugins", {".so"}, shipped_plugins_folder());
  for (const auto& path : plugins_)
    extended_ = extended_ || !path.starts_with(shipped_plugins_folder() + "/");
}

void DetectorCatalog::load(Pack& pack) {
  auto rules = parse_rule_pack(YamlValue::load(pack.path));
  pack.rule_count = rules.size();
  std::ranges::move(rules, std::back_inserter(rules_));
}

bool DetectorCatalog::drop_corrections(const Strings& packs) {
  bool had_any = false;
  for (Rule& rule : rules_) {
    if (std::ranges::count(packs, rule.origin.name) > 0 && !std::exchange(rule.corrections, {}).empty())
      had_any = true;
  }
  return had_any;
}

Strings DetectorCatalog::plugins() const {
  const std::lock_guard lock(*mutex_);
  return plugins_;
}

bool DetectorCatalog::drop_plugin(const std::string& path) {
  const std::lock_guard lock(*mutex_);
  return std::erase(plugins_, path) > 0;
}

Strings DetectorCatalog::load_shipped_packs() {
  const std::lock_guard lock(*mutex_);
  Strings warnings;
  if (std::exchange(shipped_loaded_, true)) return warnings;
  for (Pack& pack : packs_) {
    try {
      if (pack.shipped) load(pack);
    } catch (const UserError& error) {
      warnings.push_back(fmt::format("rule pack {} is left out: {}", pack.path, error.what()));
    }
  }
  return warnings;
}

}  // namespace gpurun
