#pragma once

#include <gpurun/plugin.hpp>

namespace gpurun::settings {

/// Finds the setting behind what looks like a bug: a low limit on open files, a torchrun from another
/// environment, or a proxy in front of the job's own host. It offers the correction.
class SettingsDetector {
 public:
  explicit SettingsDetector(plugin::Host& host) : host_(host) {}
  void on_event(const plugin::Event& event);

 private:
  void raise_file_limit(const plugin::Event& hello);
  void choose_python(const plugin::Event& exception);
  void bypass_proxy(const plugin::Event& exception);

  plugin::Host& host_;
  /// The `hello` with the lowest soft limit on open files.
  std::optional<plugin::Event> tightest_;
  /// The first `exception` records that tell of each.
  std::optional<plugin::Event> missing_module_;
  std::optional<plugin::Event> proxied_;
};

}  // namespace gpurun::settings
