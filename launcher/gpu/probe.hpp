#pragma once

#include "process/helper_process.hpp"

namespace gpurun {

/// The text that `Inventory::parse` reads. A probe that is missing, crashes or hangs adds a problem to it.
std::string probe_gpus(Environment env, const std::function<void()>& while_waiting = {});

/// Nothing on another machine.
std::optional<std::string> jetson_release();

}  // namespace gpurun
