#include "check/checklist.hpp"

#include <algorithm>

#include "diagnosis/root_cause.hpp"

namespace gpurun {

void Checklist::flag(bool unfit, std::string cause, std::string summary, std::vector<std::string> advice) {
  findings.push_back({.cause = std::move(cause),
                      .role = unfit ? Role::error : Role::hint,
                      .summary = std::move(summary),
                      .advice = std::move(advice)});
  complete(findings.back());
}

bool Checklist::is_fit() const {
  return std::ranges::all_of(findings, [](const Finding& finding) { return finding.role == Role::hint; });
}

Checklist check_machine(const JobSpec& job, bool run_all_reduce) {
  Checklist list;
  bool needs_gpu = run_all_reduce;
  check_gpus(job, list, needs_gpu);
  check_host(job, needs_gpu, list);
  if (run_all_reduce) check_all_reduce(job, list);
  return list;
}

}  // namespace gpurun
