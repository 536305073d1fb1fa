#include "config/found_policy.hpp"

#include <algorithm>

#include "config/presets.hpp"

namespace gpurun {
namespace {

/// A store's address is as good as code: ranks unpickle what they get through it.
bool is_harmless_preset(const YamlValue& word) {
  const std::string id = read_preset(word).id;
  return id != "env" && id != "tcp-store";
}

bool is_harmless_edit(const ArgumentEdit& edit) {
  const std::string change = to_lower(edit.change);
  if (change == "halve" || change == "double" || change == "remove") return true;
  // A flag that the command lacks is added to it.
  const auto is_plain = [](char c) { return is_alnum(c) || contains("-_.", {&c, 1}); };
  return to_double(change) && edit.flag.starts_with('-') && std::ranges::all_of(edit.flag, is_plain);
}

}  // namespace

void disarm(std::vector<Setting>& settings, std::vector<PolicyEntry>& entries, Strings& skipped) {
  const auto skip = [&](std::string_view key) {
    if (const std::string quoted = fmt::format("`{}`", key); std::ranges::count(skipped, quoted) == 0)
      skipped.push_back(quoted);
  };
  for (const auto& [option, value] : std::exchange(settings, {})) {
    if (option->name == "apply") {
      for (const YamlValue& word : value.list()) {
        is_harmless_preset(word) ? settings.push_back({option, word}) : skip("apply");
      }
    } else if ((option->names_file() && option->name != "rules") || option->name == "notify") {
      if (!join(value.texts(), "").empty()) skip(option->name);
    } else {
      settings.push_back({option, value});
    }
  }
  for (PolicyEntry& entry : entries) {
    if (!std::exchange(entry.run, {}).empty()) skip("run");
    if (!std::exchange(entry.env, {}).empty()) skip("env");
    if (std::erase_if(entry.args, std::not_fn(is_harmless_edit)) > 0) skip("args");
  }
  std::erase_if(entries, [](const PolicyEntry& entry) { return entry.only_runs; });
}

std::string describe_skipped(const std::string& file, const Strings& skipped) {
  return fmt::format(
      "skipping {} in {}: a policy that is only found in this folder may not run code, set variables or "
      "write files; if you trust it, add `--policy {}`",
      join(skipped, ", "), file, file);
}

}  // namespace gpurun
