#pragma once

#include "run/run_context.hpp"

namespace gpurun {

/// For a failed attempt of a job with several members: reports it, waits for the verdict, and makes
/// `result` say what the whole job's cause means here.
void adopt_verdict(const RunContext& context, const JobSpec& job, AttemptResult& result);

}  // namespace gpurun
