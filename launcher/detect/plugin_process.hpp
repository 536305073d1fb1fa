#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "base/descriptor.hpp"
#include "base/line_buffer.hpp"
#include "detect/plugin_protocol.hpp"

namespace gpurun {

/// Completes "the plugin …": "crashed", "did not answer within 3 s".
struct PluginFailure : std::runtime_error {
  enum class Kind {
    unfit,  ///< It would do the same again.
    crash,
    stall,
    shortage,  ///< The machine has no thread, process or descriptor for it.
  };
  PluginFailure(Kind how, const std::string& words) : std::runtime_error(words), kind(how) {}

  Kind kind;
};

struct PluginInfo {
  std::string name;
  Strings causes;
  Strings corrections;
  Strings patterns;
};

/// One plugin in its host process, which lives no longer than the thread that made this.
/// Every call waits for the plugin, within a deadline, and throws PluginFailure if it is no use.
class PluginProcess {
 public:
  using Handler = std::function<void(const HostMessage&)>;

  explicit PluginProcess(std::string path) : path_(std::move(path)) {}
  ~PluginProcess();
  PluginProcess(const PluginProcess&) = delete;
  PluginProcess& operator=(const PluginProcess&) = delete;

  PluginInfo start(const Fields& facts, const Fields& env, const Handler& handler);
  void deliver(const Event& event, const Handler& handler);

 private:
  bool exchange_some(std::string_view& unsent);

  std::string path_;
  pid_t pid_ = -1;
  Descriptor link_;
  LineBuffer received_;
  bool busy_ = false;
};

}  // namespace gpurun
