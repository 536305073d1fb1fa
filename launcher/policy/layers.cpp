#include "policy/layers.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/locations.hpp"
#include "model/causes.hpp"
#include "policy/presets.hpp"
#include "policy/trust.hpp"

namespace gpurun {
namespace {

constexpr int max_extends_depth = 8;

/// One source's settings and entries.
struct Layer {
  std::vector<Setting> settings;
  std::vector<PolicyEntry> entries;
  /// It names a built-in policy to build on.
  std::optional<YamlValue> builtin;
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
  return read_layer(YamlValue::parse(builtin_policies().at(name), name), ignored);
}

/// Collects layers, the weakest first.
class LayerStack {
 public:
  explicit LayerStack(bool is_privileged) : is_privileged_(is_privileged) {}

  void add_file(const std::string& path, int depth = 0) {
    if (is_privileged_ && !is_in_safe_hands(path))
      throw UserError(
          cat("refusing ", path, ": another user owns, or may write to, it or a folder above it"));
    std::optional<YamlValue> extends;
    Layer layer = read_layer(YamlValue::load(path), extends);
    if (extends) add_named(*extends, depth + 1);
    layers.push_back(std::move(layer));
  }

  void add_settings(const std::vector<Setting>& settings, const YamlValue* chosen_policy) {
    Layer layer;
    for (const Setting& setting : settings) {
      if (&setting.value == chosen_policy) add_named(setting.value, 0);
      if (setting.option->name != "policy") layer.settings.push_back(setting);
    }
    layers.push_back(std::move(layer));
  }

  std::vector<Layer> layers;

 private:
  void add_named(const YamlValue& name, int depth) {
    if (builtin_policies().contains(name.keyword())) {
      layers.push_back({.builtin = name});
      return;
    }
    const std::string path = resolve_path(name.text(), name.origin());
    if (!path_exists(path)) {
      const bool is_path = contains(path, "/") || contains(path, ".");
      name.reject(
          is_path ? cat("cannot read ", path, ": ", errno_text()) : cat("unknown policy `", name.text(), "`"),
          is_path ? ""
                  : cat("the closest policy is `",
                        nearest_word(name.text(), {"default", "observe", "resilient"}), "`"));
    }
    if (depth > max_extends_depth)
      name.reject("these policies extend each other in a circle, or more than 8 deep");
    if (depth > 0) require_trusted(path);
    add_file(path, depth);
  }

  bool is_privileged_;
};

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
  word.reject(cat("unknown ", what, " `", word.text(), "`"),
              cat("the closest is `", nearest_word(word.keyword(), known), "`"));
}

}  // namespace

PolicySources discover_policy_sources() {
  PolicySources sources;
  for (const auto& folder : configuration_folders()) {
    if (path_exists(folder + "/gpurun.yaml"))
      sources.files.insert(sources.files.begin(), folder + "/gpurun.yaml");
  }
  if (path_exists("gpurun.yaml")) {
    require_trusted("gpurun.yaml");
    sources.files.emplace_back("gpurun.yaml");
  }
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
  const YamlValue* chosen = nullptr;
  for (const auto* settings : {&sources.variables, &sources.flags}) {
    for (const Setting& setting : *settings)
      chosen = setting.option->name == "policy" ? &setting.value : chosen;
  }
  LayerStack stack(sources.is_privileged);
  std::size_t site_layers = 0;
  for (const auto& file : sources.files) {
    stack.add_file(file);
    if (file.starts_with(cat(site_folder, "/"))) site_layers = stack.layers.size();
  }
  stack.add_settings(sources.variables, chosen);
  stack.add_settings(sources.flags, chosen);
  for (std::size_t i = site_layers; i < stack.layers.size(); ++i) {
    for (PolicyEntry& entry : stack.layers[i].entries) entry.is_users = true;
  }

  Policy policy;
  const Layer defaults = builtin_layer("default");
  apply_settings(defaults, policy);
  policy.entries = defaults.entries;
  const Origin default_grace = policy.origins["grace"];

  // Only the strongest layer's choice of a built-in policy counts. Its entries come after everyone's own.
  const auto named = std::find_if(stack.layers.rbegin(), stack.layers.rend(),
                                  [](const Layer& layer) { return layer.builtin.has_value(); });
  std::vector<PolicyEntry> own_entries;
  for (const Layer& layer : stack.layers) {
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
    check_word(word, "class or correction", {"neutral", "slower", "changes-results", "rerun", "tcp-store"},
               all_corrections);
}

}  // namespace gpurun
