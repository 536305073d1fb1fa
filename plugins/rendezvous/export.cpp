#include "rendezvous_detector.hpp"

constexpr const char* corrections[] = {"port",     "interface", "local-address", "local-rank-flag",
                                       "rank-env", "renumber",  "timeout",       nullptr};

extern "C" const gpurun_detector_v1 gpurun_detector_plugin =
    gpurun::plugin::table_for<gpurun::rendezvous::RendezvousDetector>("rendezvous", nullptr, corrections);
