#include "devices_detector.hpp"

constexpr const char* corrections[] = {"device-list", "other-gpus", "fewer-ranks", nullptr};

extern "C" const gpurun_detector_v1 gpurun_detector_plugin =
    gpurun::plugin::table_for<gpurun::devices::DevicesDetector>("devices", nullptr, corrections);
