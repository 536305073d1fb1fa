#pragma once

#include "model/checkpoints.hpp"
#include "model/observation.hpp"

namespace gpurun {

/// The part of the job's state that follows its checkpoints.
struct Saves {
  void on_saving(const ProcessId& process, const seen::Saving& saving, std::optional<long> step,
                 bool has_trained, Seconds now);
  void on_saved(const ProcessId& process, const seen::Saved& saved, std::optional<long> step, Seconds now);
  void on_gone(const ProcessId& process, Seconds now);
  void on_loaded(const seen::Loaded& loaded);

  [[nodiscard]] bool has_open() const { return !open_.empty(); }
  /// A checkpoint may be several files and a rename, so it counts as under way until the job has made a step
  /// after its last file, or has had a moment.
  [[nodiscard]] bool is_under_way(Seconds now, Seconds last_step_at) const;

  Checkpoints record;
  /// The last load that raised an exception, and when.
  std::optional<std::pair<seen::LoadFailed, Seconds>> failed_load;

 private:
  struct Open {
    std::string path;
    bool holds_up = false;
  };

  void close(const ProcessId& process, Seconds now);
  Checkpoint& entry_for(const std::string& path, std::optional<long> step, Seconds now);

  std::map<ProcessId, Open> open_;
  int holding_up_ = 0;
  Seconds held_up_since_ = 0;
  std::optional<Seconds> last_closed_;
  /// One process has failed to save its part of these.
  std::set<std::string> spoiled_;
};

}  // namespace gpurun
