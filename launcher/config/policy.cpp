#include "config/policy.hpp"

#include <algorithm>
#include <csignal>

#include "base/secrets.hpp"
#include "config/hook_command.hpp"

namespace gpurun {
namespace {

const Strings& action_names() {
  static const Strings names{"annotate", "kill", "retry", "repair", "requeue"};
  return names;
}

void read_edits(const std::string& key, const YamlValue& value, PolicyEntry& entry) {
  for (const auto& [name, setting] : value.entries()) {
    if (key == "args") {
      const std::string change = setting.is_null() ? "remove" : setting.text();
      if (const std::string lowered = to_lower(change);
          lowered != "halve" && (lowered == "half" || edit_distance(lowered, "halve") == 1)) {
        setting.reject(fmt::format("unknown change `{}`", change), "the closest change is `halve`");
      }
      entry.args.push_back({name.text(), change});
      if (change != "remove") learn_secrets({{name.text(), change}}, {});
    } else {
      auto& variable = entry.env[variable_name(name)];
      if (!setting.is_null()) variable = setting.text();
      learn_secrets({{name.text(), variable.value_or("")}}, {});
    }
  }
}

}  // namespace

std::string PolicyEntry::source() const {
  return is_built_in ? fmt::format("the built-in policy `{}`", origin.name) : origin.to_string();
}

bool PolicyEntry::matches(const std::string& cause) const {
  return std::ranges::any_of(
      causes, [&](const YamlValue& pattern) { return glob_matches(pattern.keyword(), cause); });
}

bool PolicyEntry::names(const std::string& cause) const {
  return std::ranges::any_of(causes, [&](const YamlValue& pattern) { return pattern.keyword() == cause; });
}

bool Policy::allows_rerun() const {
  return std::ranges::any_of(allow, [](const YamlValue& word) { return word.keyword() == "rerun"; });
}

bool Policy::permits(const Correction& correction) const {
  return correction.risk == CorrectionClass::neutral ||
         std::ranges::any_of(allow, [&](const YamlValue& word) {
           return word.keyword() == correction.id || word.keyword() == name_of(correction.risk);
         });
}

const PolicyEntry& Policy::entry_for(const std::string& cause) const {
  static const PolicyEntry otherwise{.origin = {"default"}};
  const auto first = std::ranges::find_if(
      entries, [&](const PolicyEntry& entry) { return !entry.only_runs && entry.matches(cause); });
  return first == entries.end() ? otherwise : *first;
}

std::vector<const PolicyEntry*> Policy::hooks_for(const std::string& cause) const {
  std::vector<const PolicyEntry*> hooks;
  for (const PolicyEntry& entry : entries) {
    if (!entry.matches(cause)) continue;
    if (!entry.run.empty()) hooks.push_back(&entry);
    if (!entry.only_runs) break;
  }
  return hooks;
}

std::optional<int> save_signal_named(const std::string& name) {
  static const std::map<std::string, int> signals{{"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"TERM", SIGTERM},
                                                  {"INT", SIGINT},   {"HUP", SIGHUP},   {"URG", SIGURG},
                                                  {"ALRM", SIGALRM}};
  for (const auto& [known, number] : signals) {
    if (to_upper(name) == known || to_upper(name) == "SIG" + known || to_int(name) == number) return number;
  }
  return std::nullopt;
}

PolicyEntry read_entry(const YamlValue& value) {
  PolicyEntry entry{.origin = value.origin()};
  std::optional<YamlValue> retry_key;
  bool has_action = false;
  for (const auto& [key, item] : value.entries()) {
    const std::string name = key.choice("key", {"cause", "action", "times", "backoff", "env", "args", "run"});
    if (name == "cause") entry.causes = item.list();
    if (name == "action") {
      has_action = true;
      entry.action = static_cast<Action>(
          std::ranges::find(action_names(), item.choice("action", action_names())) - action_names().begin());
    }
    if (name == "times") entry.times = item.integer(0);
    if (name == "backoff") entry.backoff = item.duration();
    if (name == "env" || name == "args") read_edits(name, item, entry);
    if (name == "run") entry.run = read_hook_command(item);
    if (name != "cause" && name != "action" && name != "run") retry_key = key;
  }
  if (entry.causes.empty())
    value.reject("this entry has no `cause`", "write, for example, {cause: hardware.*, action: kill}");
  learn_secrets({}, entry.run);
  entry.only_runs = !entry.run.empty() && !has_action && !retry_key;
  const bool edits = !entry.env.empty() || !entry.args.empty();
  const bool starts_again = entry.action == Action::repair || entry.action == Action::requeue;
  if (retry_key && entry.action != Action::retry && (edits || !starts_again)) {
    retry_key->reject(fmt::format("`{}` has no effect without a retry", retry_key->text()),
                      "write `action: retry`");
  }
  return entry;
}

std::string yaml_word(const std::string& text) {
  const auto is_plain = [](char c) { return is_alnum(c) || contains("-_./", {&c, 1}); };
  const bool plain =
      !text.empty() && text != "-" && to_lower(text) != "null" && std::ranges::all_of(text, is_plain);
  if (plain) return text;
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
  if (std::ranges::none_of(text, is_control)) return fmt::format("'{}'", replace_all(text, "'", "''"));
  constexpr std::string_view digits = "0123456789abcdef";
  std::string escaped;
  for (const unsigned char c : replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"")) {
    escaped += c == '\n'       ? "\\n"
               : is_control(c) ? fmt::format("\\x{}{}", digits[c / 16U], digits[c % 16U])
                               : fmt::to_string(static_cast<char>(c));
  }
  return fmt::format("\"{}\"", escaped);
}

std::string yaml_list(const Strings& words) {
  Strings quoted;
  for (const auto& word : words) quoted.push_back(yaml_word(word));
  return fmt::format("[{}]", join(quoted, ", "));
}

std::string spell_entry(const PolicyEntry& entry) {
  Strings causes;
  for (const auto& cause : entry.causes) causes.push_back(cause.keyword());
  Strings parts{"cause: " + (causes.size() == 1 ? yaml_word(causes[0]) : yaml_list(causes))};
  if (!entry.only_runs) parts.push_back("action: " + action_names()[static_cast<std::size_t>(entry.action)]);
  if (entry.times) parts.push_back(fmt::format("times: {}", *entry.times));
  if (entry.backoff) parts.push_back("backoff: " + format_duration(*entry.backoff));
  Strings env;
  for (const auto& [name, value] : entry.env)
    env.push_back(
        fmt::format("{}: {}", yaml_word(name), value ? yaml_word(masked_value(name, *value)) : "null"));
  if (!env.empty()) parts.push_back(fmt::format("env: {{{}}}", join(env, ", ")));
  Strings args;
  for (const auto& [flag, change] : entry.args)
    args.push_back(fmt::format("{}: {}", yaml_word(flag),
                               yaml_word(change == "remove" ? change : masked_value(flag, change))));
  if (!args.empty()) parts.push_back(fmt::format("args: {{{}}}", join(args, ", ")));
  if (!entry.run.empty()) parts.push_back("run: " + yaml_list(masked_command(entry.run)));
  return fmt::format("{{{}}}", join(parts, ", "));
}

}  // namespace gpurun
