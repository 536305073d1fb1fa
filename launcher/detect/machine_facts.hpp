#pragma once

#include <functional>
#include <optional>
#include <string>

namespace gpurun {

/// Whether the variables or the device files show that the job has a GPU. It never calls the driver.
bool is_gpu_in_sight();

/// The facts about this machine that plugins can ask for. They are looked up on demand, in the
/// plugin's host process, whose environment is the job's.
std::optional<std::string> machine_fact(const std::string& key, const std::function<void()>& while_waiting);

}  // namespace gpurun
