#pragma once

#include <string>

#include "model/run_record.hpp"

namespace gpurun {

/// docs/report.md describes these. The text is valid UTF-8 whatever the job printed.
std::string json_report(const RunRecord& run);
std::string json_report(const Diagnosis& diagnosis, const LogEnd& end);
std::string json_check_report(const std::vector<Finding>& findings, bool fit);

/// For `gpurun history --json`.
std::string json_history(const std::vector<RunRecord>& runs, const std::map<std::string, int>& totals);

/// Reads a run's report back. Throws a UserError that calls it `name`.
RunRecord parse_report(std::string_view text, const std::string& name);

struct FileTargets {
  std::string path;
  std::vector<std::string> sass;
  std::vector<std::string> ptx;
  /// On the GPU that was asked about.
  std::optional<bool> runs;
};
std::string json_report(const std::vector<FileTargets>& files);

}  // namespace gpurun
