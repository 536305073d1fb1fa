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

Strings configuration_folders() {
  Strings folders;
  if (const auto xdg = environment_value("XDG_CONFIG_HOME"); xdg.starts_with('/')) {
    folders.push_back(xdg + "/gpurun");
  } else if (const auto home = environment_value("HOME"); home.starts_with('/')) {
    folders.push_back(home + "/.config/gpurun");
  }
  folders.emplace_back("/etc/gpurun");
  return folders;
}

}  // namespace gpurun
