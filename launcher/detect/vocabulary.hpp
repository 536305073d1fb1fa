#pragma once

#include "detect/detector_catalog.hpp"
#include "detect/plugin_process.hpp"

namespace gpurun {

/// Starts a plugin just to ask what it is. Throws PluginFailure.
PluginInfo describe_plugin(const std::string& path);

/// Every cause id and correction id that the detectors can produce.
struct Vocabulary {
  Strings causes;
  Strings corrections;
};

/// Loads every rule pack and plugin, so it is only for a word that nothing cheaper knows.
Vocabulary collect_vocabulary(DetectorCatalog& catalog);

}  // namespace gpurun
