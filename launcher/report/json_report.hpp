#pragma once

#include <string>

#include "model/run_record.hpp"

namespace gpurun {

/// docs/report.md describes both. The text is valid UTF-8 whatever the job printed.
std::string json_report(const RunRecord& run);
std::string json_report(const Diagnosis& diagnosis);

}  // namespace gpurun
