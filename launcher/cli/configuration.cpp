#include "cli/commands.hpp"
#include "config/found_policy.hpp"
#include "detect/vocabulary.hpp"
#include "text/pattern.hpp"

namespace gpurun {

Configuration::Configuration(const PolicySources& sources)
    : policy(load_policy(sources)), catalog(policy.rules, policy.plugins) {
  check_names(
      policy, [&] { return collect_vocabulary(catalog).causes; },
      [&] { return collect_vocabulary(catalog).corrections; });
  Policy::Found& found = policy.found;
  if (catalog.drop_corrections(found.rules)) found.skipped.emplace_back("the corrections of `rules`");
  for (const auto& warning : sources.warnings) warn(warning);
  if (!found.skipped.empty()) warn(describe_skipped(found.file, found.skipped));
  if (policy.progress_pattern.empty()) return;
  if (const std::string error = Pattern(policy.progress_pattern).error(); !error.empty()) {
    throw UserError(fmt::format("invalid pattern: {}", error), "patterns use RE2's syntax",
                    policy.origins["progress-pattern"]);
  }
}

Configuration Configuration::from(const Arguments& arguments) {
  PolicySources sources = discover_policy_sources();
  sources.flags = arguments.settings;
  return Configuration(sources);
}

}  // namespace gpurun
