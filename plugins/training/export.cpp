#include "training_detector.hpp"

extern "C" const gpurun_detector_v1 gpurun_detector_plugin =
    gpurun::plugin::table_for<gpurun::training::TrainingDetector>("training");
