#pragma once

#include <gpurun/plugin.hpp>

namespace gpurun::backend {

/// Explains a backend that can't exist on this machine, and offers Gloo in its place.
class BackendDetector {
 public:
  explicit BackendDetector(plugin::Host& host) : host_(host) {}
  void on_event(const plugin::Event& event);

 private:
  void explain(const plugin::Event& cause);
  /// Advice for a job that asks for NCCL and may be meant for a GPU; empty if only the CPU could ever run it.
  std::string doubt_about_cpu(const plugin::Event& cause, const plugin::Event& call);
  void offer_both_backends(const plugin::Event& cause);

  plugin::Host& host_;
  /// By pid, each process's latest `init` record.
  std::map<int, plugin::Event> calls_;
  std::optional<plugin::Event> first_failed_call_;
};

}  // namespace gpurun::backend
