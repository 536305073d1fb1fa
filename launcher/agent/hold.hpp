#pragma once

#include "model/observation.hpp"

namespace gpurun {

// The two messages by which a launcher in a script starts again. restart.py is the other side.

/// Nothing for a garbled record.
std::optional<seen::Hold> read_hold(const Event& record);
/// The answer that has the launcher start again as `spec`.
std::string spell_restart(const JobSpec& spec);

}  // namespace gpurun
