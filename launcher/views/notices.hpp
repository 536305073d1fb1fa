#pragma once

#include "model/run_record.hpp"

namespace gpurun {

/// The `notify` event for a finding of a job that goes on; empty if it is none.
std::string event_for(const Finding& finding);

/// One line, with secrets masked, about the last attempt of the run.
std::string notice_of(const RunRecord& run, const std::string& event);

}  // namespace gpurun
