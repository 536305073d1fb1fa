#include "backend_detector.hpp"

constexpr const char* corrections[] = {"backend", nullptr};

extern "C" const gpurun_detector_v1 gpurun_detector_plugin =
    gpurun::plugin::table_for<gpurun::backend::BackendDetector>("backend", nullptr, corrections);
