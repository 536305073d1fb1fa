#pragma once

#include "config/layers.hpp"

namespace gpurun {

/// The default policy with these flags, written without dashes, and with one more entry in front.
inline Policy policy_with(const Strings& flags, const std::string& entry = "") {
  PolicySources sources;
  for (const auto& flag : flags) {
    const Strings parts = split(flag, '=');
    sources.flags.push_back(
        {find_option(parts[0]), YamlValue::word(parts.size() > 1 ? parts[1] : "true", flag)});
  }
  Policy policy = load_policy(sources);
  if (!entry.empty())
    policy.entries.insert(policy.entries.begin(), read_entry(YamlValue::parse(entry, "mine")));
  return policy;
}

}  // namespace gpurun
