#include "arch_detector.hpp"

constexpr const char* corrections[] = {"ptx-jit", "rebuild-extensions", "other-gpus", nullptr};

extern "C" const gpurun_detector_v1 gpurun_detector_plugin =
    gpurun::plugin::table_for<gpurun::arch::ArchDetector>("arch", nullptr, corrections);
