#include "settings_detector.hpp"

constexpr const char* corrections[] = {"open-files", "python", "no-proxy", nullptr};

extern "C" const gpurun_detector_v1 gpurun_detector_plugin =
    gpurun::plugin::table_for<gpurun::settings::SettingsDetector>("settings", nullptr, corrections);
