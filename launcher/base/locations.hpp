#pragma once

#include <string>

#include "base/text.hpp"

namespace gpurun {

/// The running binary. Installed files are found relative to it, so a prefix can be moved.
const std::string& own_executable();
std::string helpers_folder();
std::string shipped_plugins_folder();
std::string shipped_rules_folder();
std::string agent_folder();

constexpr const char* site_folder = "/etc/gpurun";

/// By the XDG rules; empty if there is no home.
std::string user_configuration_folder();
std::string state_folder();

/// The user's configuration folder (if there is a home), then the site's.
Strings configuration_folders();

}  // namespace gpurun
