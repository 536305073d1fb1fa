#pragma once

#include <string>
#include <string_view>

namespace gpurun {

/// The first argument of a gpurun that hosts one plugin.
constexpr std::string_view plugin_host_flag = "--internal-plugin";

/// The host's `main`. It talks to gpurun over standard input, and lives until that closes.
int run_plugin_host(const std::string& plugin_path);

}  // namespace gpurun
