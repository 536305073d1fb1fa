#pragma once

#include <gpurun/plugin.hpp>

namespace gpurun::cuda {

/// Adds to a CUDA error what only the failing process, or this machine, can tell.
class CudaDetector {
 public:
  explicit CudaDetector(plugin::Host& host) : host_(host) {}
  void on_event(const plugin::Event& event);

 private:
  void explain_illegal_access(const plugin::Event& cause);

  plugin::Host& host_;
  /// By rank, the first `exception` record.
  std::map<int, plugin::Event> exceptions_;
};

}  // namespace gpurun::cuda
