#pragma once

#include <gpurun/job_gpus.hpp>
#include <set>

namespace gpurun::arch {

/// Finds which of the files that a job loaded has no code for which of its GPUs.
class ArchDetector {
 public:
  explicit ArchDetector(plugin::Host& host);
  void on_event(const plugin::Event& event);

 private:
  void note_mapped_files();
  void explain(const plugin::Event& cause);

  plugin::Host& host_;
  plugin::GpuWitnesses witnesses_;
  int job_pid_ = -1;
  bool looked_ = false;
  std::set<std::string> files_;
};

}  // namespace gpurun::arch
