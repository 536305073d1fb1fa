#pragma once

#include <functional>
#include <map>

#include "config/options.hpp"

namespace gpurun {

/// A flag or a variable, and its value.
struct Setting {
  const Option* option;
  YamlValue value;
};

/// Where a policy comes from, each part beating those before it.
struct PolicySources {
  /// The site's, then the user's.
  Strings files;
  /// The working folder's. Unless another source names it, it may run nothing.
  std::string found;
  std::vector<Setting> variables;
  std::vector<Setting> flags;
  /// Every file, also one that is named, must be beyond other users' reach.
  bool is_privileged = false;
  Strings warnings;
};

/// The folder's `gpurun.yaml` or `gpurun.yml`; empty if it has none. `folder` is empty or ends in a slash.
std::string policy_file_in(const std::string& folder, Strings& warnings);

/// The policy files that exist, and the GPURUN_ variables.
PolicySources discover_policy_sources();

/// Throws a UserError for any mistake but an unknown cause or correction: see `check_names`.
Policy load_policy(const PolicySources& sources);

/// Rejects cause patterns and `allow` words that nothing can produce. The functions give every cause id
/// and correction id, and are called only for a word that is not built in.
void check_names(const Policy& policy, const std::function<Strings()>& all_causes,
                 const std::function<Strings()>& all_corrections);

/// The YAML text of each named policy.
const std::map<std::string, std::string>& builtin_policies();

}  // namespace gpurun
