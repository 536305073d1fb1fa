#pragma once

#include "model/job_spec.hpp"
#include "model/run_record.hpp"

namespace gpurun {

/// The run with `***` for each secret: the value of a flag or variable whose name says so, wherever the job
/// repeats it, a URL's password, and the well-known forms of access tokens. `env` is the job's.
RunRecord without_secrets(RunRecord run, const Fields& env);

}  // namespace gpurun
