#include "detect/vocabulary.hpp"

#include "model/causes.hpp"
#include "process/spawn.hpp"

namespace gpurun {

PluginInfo describe_plugin(const std::string& path) {
  return PluginProcess(path).start({}, current_environment(), {});
}

Vocabulary collect_vocabulary(DetectorCatalog& catalog) {
  Vocabulary words{known_cause_ids(), {}};
  catalog.load_shipped_packs();
  for (const Rule& rule : catalog.rules()) {
    words.causes.push_back(rule.cause);
    for (const auto& remedy : rule.corrections) words.corrections.push_back(remedy.correction.id);
  }
  for (const auto& path : catalog.plugins()) {
    try {
      const PluginInfo plugin = describe_plugin(path);
      words.causes.insert(words.causes.end(), plugin.causes.begin(), plugin.causes.end());
      words.corrections.insert(words.corrections.end(), plugin.corrections.begin(), plugin.corrections.end());
    } catch (const PluginFailure&) {
      continue;  // The run names it.
    }
  }
  return words;
}

}  // namespace gpurun
