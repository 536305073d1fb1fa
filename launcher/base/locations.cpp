#include "base/locations.hpp"

#include <unistd.h>

#include <array>
#include <climits>

#include "base/files.hpp"

namespace gpurun {
namespace {

std::string install_prefix() {
  const std::string& binary = own_executable();
  const std::string bin = binary.substr(0, binary.rfind('/'));
  return bin.substr(0, bin.rfind('/'));
}

std::string xdg_folder(const std::string& variable, const std::string& in_home) {
  if (const auto chosen = expand_home(environment_value(variable)); chosen.starts_with('/'))
    return chosen + "/gpurun";
  const auto home = environment_value("HOME");
  return home.starts_with('/') ? fmt::format("{}/{}/gpurun", home, in_home) : "";
}

}  // namespace

const std::string& own_executable() {
  static const std::string path = [] {
    std::array<char, PATH_MAX> target{};
    return std::string(readlink("/proc/self/exe", target.data(), PATH_MAX - 1) > 0 ? target.data() : "");
  }();
  return path;
}

std::string helpers_folder() { return install_prefix() + "/lib/gpurun"; }
std::string shipped_plugins_folder() { return helpers_folder() + "/plugins"; }
std::string shipped_rules_folder() { return install_prefix() + "/share/gpurun/rules"; }
std::string agent_folder() { return install_prefix() + "/share/gpurun/agent"; }

std::string user_configuration_folder() { return xdg_folder("XDG_CONFIG_HOME", ".config"); }
std::string state_folder() { return xdg_folder("XDG_STATE_HOME", ".local/state"); }

Strings configuration_folders() {
  const std::string users = user_configuration_folder();
  return users.empty() ? Strings{site_folder} : Strings{users, site_folder};
}

}  // namespace gpurun
