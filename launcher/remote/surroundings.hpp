#pragma once

#include "state/job_state.hpp"

namespace gpurun {

/// What the head would look up to explain this record's error, if it were on this host. It can't ask later,
/// since Slurm ends a watcher with its step. docs/plugins.md lists the fields.
Fields surroundings_of(const Event& record, const JobState& state);

}  // namespace gpurun
