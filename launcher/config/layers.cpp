#include "config/layers.hpp"

#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "base/locations.hpp"
#include "config/found_policy.hpp"
#include "config/presets.hpp"
#include "config/trust.hpp"
#include "model/causes.hpp"

namespace gpurun {
namespace {

constexpr std::size_t max_extends_depth = 8;

/// One source's settings and entries.
struct Layer {
  std::vector<Setting> settings;
  std::vector<PolicyEntry> entries;
  /// It names a built-in policy to build on.
  std::optional<YamlValue> builtin;
  bool is_sites = false;
  bool is_found = false;
};

Layer read_layer(const YamlValue& file, std::optional<YamlValue>& extends) {
  Strings keys = option_names();
  keys.insert(keys.end(), {"version", "extends", "on", "plugins"});
  Layer layer;
  for (const auto& [key, value] : file.entries()) {
    // A YAML 1.1 tool that rewrites the file spells the key `on` as `true`.
    const std::string name = key.keyword() == "true" ? "on" : key.choice("key", keys);
    if (name == "version") {
      check_format_version(value);
    } else if (name == "extends" || name == "policy") {
      extends = value;
    } else if (name == "on") {
      for (const auto& entry : value.list()) layer.entries.push_back(read_entry(entry));
    } else {
      layer.settings.push_back({find_option(name == "plugins" ? "plugin" : name), value});
    }
  }
  return layer;
}

Layer builtin_layer(const std::string& name) {
  std::optional<YamlValue> ignored;
  Layer layer = read_layer(YamlValue::parse(builtin_policies().at(name), name), ignored);
  for (PolicyEntry& entry : layer.entries) entry.is_built_in = true;
  return layer;
}

/// Reads files and what they extend into layers, the weakest first. A file is read only once.
class LayerReader {
 public:
  using Layers = std::vector<Layer>;

  explicit LayerReader(bool is_privileged) : is_privileged_(is_privileged) {}

  [[nodiscard]] bool has_read(const std::string& path) const { return is_among(read_, path); }

  Layers file(const std::string& path) {
    if (is_privileged_ && !is_in_safe_hands(path))
      throw UserError(
          fmt::format("refusing {}: another user owns, or may write to, it or a folder above it", path));
    if (has_read(path)) return {};
    std::optional<YamlValue> extends;
    Layer layer = read_layer(YamlValue::load(path), extends);
    open_.push_back(path);
    Layers layers = extends ? named(*extends) : Layers();
    open_.pop_back();
    read_.push_back(path);
    layers.push_back(std::move(layer));
    return layers;
  }

  Layers settings(const std::vector<Setting>& settings, const YamlValue* chosen_policy) {
    Layers layers;
    Layer own;
    for (const Setting& setting : settings) {
      if (&setting.value == chosen_policy) layers = named(setting.value);
      if (setting.option->name != "policy") own.settings.push_back(setting);
    }
    layers.push_back(std::move(own));
    return layers;
  }

 private:
  static bool is_among(const Strings& files, const std::string& path) {
    std::error_code unknown;
    return std::ranges::any_of(
        files, [&](const std::string& file) { return std::filesystem::equivalent(file, path, unknown); });
  }

  Layers named(const YamlValue& name) {
    if (builtin_policies().contains(name.keyword())) return {{.builtin = name}};
    const std::string path = resolve_path(name.line(), name.origin());
    if (!path_exists(path)) {
      if (contains(name.text(), "/") || contains(name.text(), "."))
        name.reject(fmt::format("cannot read {}: {}", path, errno_text()));
      name.reject(fmt::format("unknown policy `{}`", name.text()),
                  suggest("policy", name.text(), {"default", "observe", "resilient"}));
    }
    if (open_.size() > max_extends_depth || is_among(open_, path))
      name.reject("these policies extend each other in a circle, or more than 8 deep");
    if (!open_.empty() && !has_read(path)) require_trusted(path, open_.back());
    return file(path);
  }

  bool is_privileged_;
  /// Those whose `extends` is being followed.
  Strings open_;
  Strings read_;
};

std::vector<Layer> read_found(LayerReader& reader, const std::string& file, Policy::Found& found) {
  if (file.empty() || reader.has_read(file)) return {};
  require_trusted(file);
  found.file = file;
  std::vector<Layer> layers = reader.file(file);
  for (Layer& layer : layers) {
    layer.is_found = true;
    disarm(layer.settings, layer.entries, found.skipped);
  }
  return layers;
}

/// The weakest first.
std::vector<Layer> read_layers(const PolicySources& sources, Policy::Found& found) {
  const YamlValue* chosen = nullptr;
  for (const auto* settings : {&sources.variables, &sources.flags}) {
    for (const Setting& setting : *settings)
      chosen = setting.option->name == "policy" ? &setting.value : chosen;
  }
  const auto put_below = [](std::vector<Layer>& layers, const std::vector<Layer>& weaker) {
    layers.insert(layers.begin(), weaker.begin(), weaker.end());
  };
  // A file that is reached twice counts where it is strongest, and as found only if nothing names it.
  LayerReader reader(sources.is_privileged);
  std::vector<Layer> layers = reader.settings(sources.flags, chosen);
  put_below(layers, reader.settings(sources.variables, chosen));
  std::vector<Layer> standing;
  for (auto file = sources.files.rbegin(); file != sources.files.rend(); ++file) {
    std::vector<Layer> own = reader.file(*file);
    for (Layer& layer : own) layer.is_sites = file->starts_with(fmt::format("{}/", site_folder));
    put_below(standing, own);
  }
  put_below(layers, read_found(reader, sources.found, found));
  put_below(layers, standing);
  for (Layer& layer : layers) {
    for (PolicyEntry& entry : layer.entries) entry.is_users = !layer.is_sites;
  }
  return layers;
}

/// The packs that no layer but a found one names.
Strings found_rules(const std::vector<Layer>& layers) {
  Policy of_found;
  Policy of_others;
  for (const Layer& layer : layers) {
    for (const auto& [option, value] : layer.settings) {
      if (option->name == "rules") option->set(layer.is_found ? of_found : of_others, value);
    }
  }
  std::erase_if(of_found.rules,
                [&](const auto& pack) { return std::ranges::count(of_others.rules, pack) > 0; });
  for (const auto& pack : of_found.rules) {
    // Reading /dev/stdin would take the job's input.
    if (!replaceable_file(pack))
      throw UserError(fmt::format("{} is not a regular file", pack), {}, of_found.origins["rules"]);
  }
  return of_found.rules;
}

void apply_settings(const Layer& layer, Policy& policy) {
  for (const auto& [option, value] : layer.settings) option->set(policy, value);
}

void check_word(const YamlValue& word, const std::string& what, const Strings& built_in,
                const std::function<Strings()>& others) {
  const auto fits = [&](const std::string& known) {
    return what == "cause" ? glob_matches(word.keyword(), known) : word.keyword() == known;
  };
  if (std::ranges::any_of(built_in, fits)) return;
  Strings known = others();
  if (std::ranges::any_of(known, fits)) return;
  known.insert(known.begin(), built_in.begin(), built_in.end());
  for (const auto& id : built_in) {
    if (contains(id, ".")) known.push_back(id.substr(0, id.find('.')) + ".*");
  }
  std::string help = suggest(what, word.keyword(), known);
  if (help.empty() && what == "cause") help = "`gpurun explain` lists the causes";
  if (contains(word.text(), ",")) help = "write several as a list, in `[ ]`";
  word.reject(fmt::format("unknown {} `{}`", what, word.text()), help);
}

}  // namespace

std::string policy_file_in(const std::string& folder, Strings& warnings) {
  std::string usual = folder + "gpurun.yaml";
  const std::string other = folder + "gpurun.yml";
  if (!path_exists(usual)) return path_exists(other) ? other : "";
  std::error_code missing;
  if (path_exists(other) && !std::filesystem::equivalent(usual, other, missing))
    warnings.push_back(
        fmt::format("both {} and {} exist; only the first is read unless you name the other", usual, other));
  return usual;
}

PolicySources discover_policy_sources() {
  PolicySources sources;
  for (const auto& folder : configuration_folders()) {
    if (const std::string file = policy_file_in(folder + "/", sources.warnings); !file.empty())
      sources.files.insert(sources.files.begin(), file);
  }
  sources.found = policy_file_in("", sources.warnings);
  for (const Option& option : all_options()) {
    const std::string text = environment_value(option.variable());
    if (text.empty()) continue;
    const char separator = option.name == "apply"                             ? ' '
                           : option.name == "allow" || option.name == "drain" ? ','
                                                                              : ':';
    for (const auto& word : option.is_list() ? split(text, separator) : Strings{text}) {
      sources.variables.push_back({&option, YamlValue::word(word, option.variable())});
    }
  }
  return sources;
}

Policy load_policy(const PolicySources& sources) {
  Policy policy;
  const std::vector<Layer> layers = read_layers(sources, policy.found);
  policy.found.rules = found_rules(layers);
  const Layer defaults = builtin_layer("default");
  apply_settings(defaults, policy);
  policy.entries = defaults.entries;
  const Origin default_grace = policy.origins["grace"];

  // Only the strongest layer's choice of a built-in policy counts. Its entries come after everyone's own.
  const auto named = std::find_if(layers.rbegin(), layers.rend(),
                                  [](const Layer& layer) { return layer.builtin.has_value(); });
  std::vector<PolicyEntry> own_entries;
  for (const Layer& layer : layers) {
    if (layer.builtin && &layer == &*named) {
      policy.base = layer.builtin->keyword();
      policy.origins["policy"] = layer.builtin->origin();
      const Layer builtin = policy.base == "default" ? Layer() : builtin_layer(policy.base);
      apply_settings(builtin, policy);
      policy.entries.insert(policy.entries.begin(), builtin.entries.begin(), builtin.entries.end());
    }
    apply_settings(layer, policy);
    own_entries.insert(own_entries.begin(), layer.entries.begin(), layer.entries.end());
  }
  policy.has_own_entries = !own_entries.empty();
  policy.entries.insert(policy.entries.begin(), own_entries.begin(), own_entries.end());
  policy.grace_is_users = policy.origins["grace"].to_string() != default_grace.to_string();
  return policy;
}

void check_names(const Policy& policy, const std::function<Strings()>& all_causes,
                 const std::function<Strings()>& all_corrections) {
  const Strings built_in = known_cause_ids();
  for (const auto& entry : policy.entries) {
    for (const auto& cause : entry.causes) check_word(cause, "cause", built_in, all_causes);
  }
  for (const auto& word : policy.apply) read_preset(word);
  for (const auto& cause : policy.drain) check_word(cause, "cause", built_in, all_causes);
  for (const auto& word : policy.allow)
    check_word(word, "class or correction",
               {"neutral", "slower", "changes-results", "rerun", "tcp-store", "set-aside"}, all_corrections);
}

}  // namespace gpurun
