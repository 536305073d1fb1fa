#pragma once

#include <functional>
#include <optional>
#include <string>

namespace gpurun {

/// The facts about this machine that plugins can ask for. They are looked up on demand, in the
/// plugin's host process, whose environment is the job's.
std::optional<std::string> machine_fact(const std::string& key, const std::function<void()>& while_waiting);

}  // namespace gpurun
