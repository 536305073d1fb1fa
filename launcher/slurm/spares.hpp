#pragma once

#include <functional>

#include "model/job_spec.hpp"

namespace gpurun {

/// Chooses the nodes of the allocation that `srun` runs on, and keeps the others back.
class Spares {
 public:
  /// `address_of` gives a node's IP address, or nothing. With a `count` of 0 it changes no job. Throws a
  /// UserError if the job is no `srun` in an allocation that has the nodes.
  Spares(const JobSpec& job, int count, const std::function<std::string(const std::string&)>& address_of);

  /// The job on the nodes that are in use, meeting on the first of them if it met on a node that has gone or
  /// is no longer the first.
  [[nodiscard]] JobSpec placed(JobSpec job) const;

  [[nodiscard]] bool is_in_use(const std::string& node) const;
  /// Takes the first spare that `is_sound` accepts, and drops those before it. Returns it, or nothing.
  std::optional<std::string> replace(const std::string& node,
                                     const std::function<bool(const std::string&)>& is_sound);
  /// Those that were replaced, or that failed their check.
  [[nodiscard]] const Strings& faulty() const { return faulty_; }

 private:
  /// All in Slurm's order.
  Strings allocation_;
  Strings in_use_;
  Strings standing_by_;
  Strings faulty_;
  std::string first_at_start_;
  Fields addresses_;
};

/// By the resolver; empty if it has no IPv4 address.
std::string address_of_node(const std::string& node);

/// Runs `gpurun check` there. `is_stopped` is asked now and then.
bool node_is_sound(const std::string& node, const JobSpec& job, const std::function<bool()>& is_stopped);

}  // namespace gpurun
