#pragma once

#include <string>

#include "model/finding_json.hpp"
#include "model/status.hpp"

namespace gpurun {

/// docs/report.md describes these. The text is valid UTF-8 whatever the job printed.
std::string json_report(const RunRecord& run);
std::string json_report(const Diagnosis& diagnosis, const LogEnd& end);
std::string json_check_report(const std::vector<Finding>& findings, bool fit);

/// For `gpurun history --json`.
std::string json_history(const std::vector<Status>& runs, const std::map<std::string, int>& totals);

/// A run's report as a value, and back. The second throws a std::exception for anything else.
Json json_of(const RunRecord& run);
RunRecord run_from(const Json& json);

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
