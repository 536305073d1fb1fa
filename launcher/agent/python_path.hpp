#pragma once

#include <optional>
#include <string>

#include "model/job_spec.hpp"

namespace gpurun {

/// How a shell script builds on PYTHONPATH.
struct PythonPathUses {
  /// `$PYTHONPATH:lib`, where an unset variable leaves an empty entry, which means the working folder.
  bool appends = false;
  /// `${PYTHONPATH:+$PYTHONPATH:}lib`, which leaves none.
  bool appends_if_set = false;
  /// A default, or a test for whether it is set.
  bool tests = false;
};

void add_python_path_uses(std::string_view script, PythonPathUses& uses);

/// PYTHONPATH with the agent's folder in it, in the form that leaves the meaning of the job's scripts as it
/// is. Nothing if no form does: they would act otherwise because it is set.
std::optional<std::string> python_path_with(const std::string& agent_folder, const JobSpec& job);

}  // namespace gpurun
