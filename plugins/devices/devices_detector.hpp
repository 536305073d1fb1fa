#pragma once

#include <gpurun/job_gpus.hpp>

namespace gpurun::devices {

/// Explains why a job did not get the GPU that it asked for, and remaps within what it was granted.
class DevicesDetector {
 public:
  explicit DevicesDetector(plugin::Host& host) : host_(host) {}
  void on_event(const plugin::Event& event);

 private:
  plugin::Host& host_;
  plugin::GpuWitnesses witnesses_;
  /// The latest call to init_process_group.
  plugin::Event init_;
};

}  // namespace gpurun::devices
