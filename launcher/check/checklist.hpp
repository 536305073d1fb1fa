#pragma once

#include <string>
#include <vector>

#include "model/finding.hpp"
#include "model/job_spec.hpp"

namespace gpurun {

/// What `gpurun check` found. A finding with the role `hint` is a warning; any other makes the machine unfit.
struct Checklist {
  struct Row {
    std::string subject;
    std::string text;
  };

  void row(std::string subject, std::string text) { rows.push_back({std::move(subject), std::move(text)}); }
  void flag(bool unfit, std::string cause, std::string summary, std::vector<std::string> advice = {});
  [[nodiscard]] bool is_fit() const;

  std::vector<Row> rows;
  std::vector<Finding> findings;
};

/// Checks this machine and, unless `job.command` is empty, the job against it, without running the job.
Checklist check_machine(const JobSpec& job, bool run_all_reduce);

/// The parts of it. `needs_gpu` is set by the first.
void check_gpus(const JobSpec& job, Checklist& list, bool& needs_gpu);
void check_host(const JobSpec& job, bool needs_gpu, Checklist& list);
void check_all_reduce(const JobSpec& job, Checklist& list);

}  // namespace gpurun
