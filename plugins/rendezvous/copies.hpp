#pragma once

#include <gpurun/plugin.hpp>
#include <set>

namespace gpurun::rendezvous {

/// What makes two processes copies of one job. A launcher and its ranks have the same.
struct Work {
  /// The script or module, then its arguments.
  plugin::Strings words;
  std::string folder;
  std::string array_task;

  auto operator<=>(const Work&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy misreads it.
};

/// The script of a Python command, or the one that it launches, with its arguments. Empty if there is none.
plugin::Strings script_and_arguments(const plugin::Strings& command);

/// Remembers what this job's processes ran, since they are gone by the time that their failure is explained.
class Copies {
 public:
  explicit Copies(plugin::Host& host) : host_(host) {}
  void on_record(const plugin::Event& record);

  /// A live copy of what failed: one that `holder` is a part of, or that gpurun has moved off `port`.
  [[nodiscard]] std::optional<int> find(const std::string& port, int holder) const;

 private:
  struct Process {
    /// More than one if it has changed its folder.
    std::set<Work> works;
    int parent = 0;
    bool is_launcher = false;
    bool has_failed = false;
    bool started_ranks = false;
  };

  [[nodiscard]] bool runs_command(int pid) const;

  plugin::Host& host_;
  std::map<int, Process> processes_;
};

}  // namespace gpurun::rendezvous
