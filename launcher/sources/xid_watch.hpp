#pragma once

#include <gpurun/device_list.hpp>

#include "base/line_buffer.hpp"
#include "model/run_record.hpp"
#include "process/event_loop.hpp"
#include "process/helper_process.hpp"

namespace gpurun {

/// By its class: a hardware fault, the application's own, or nothing for an Xid that is only news.
std::optional<Finding> finding_for_xid(int xid, const std::string& gpu);

/// Reports the Xid and ECC events on the job's GPUs while it runs.
class XidWatch {
 public:
  /// Whether this machine has a driver to ask.
  static bool is_possible(const Environment& env);

  XidWatch(EventLoop& loop, const Environment& env, std::function<void(Finding)> on_finding);
  /// Handles what has been reported so far.
  void drain();
  /// Those that the job can see.
  [[nodiscard]] std::vector<GpuRecord> gpus() const;

 private:
  HelperProcess watcher_;
  plugin::DeviceList list_;
  std::function<void(Finding)> on_finding_;
  std::vector<plugin::Gpu> gpus_;
  LineBuffer received_;
  EventLoop::Subscription reading_;
};

}  // namespace gpurun
