#pragma once

#include <optional>

#include "config/policy.hpp"
#include "launchers/launch.hpp"
#include "model/finding.hpp"

namespace gpurun {

constexpr int max_members = 100'000;

/// For a message that speaks of members.
constexpr std::string_view what_members_are =
    "each gpurun of this job is a member, and member 0 is their coordinator";

/// One gpurun's place among the several of a job. Each is a member, and member 0 is also their coordinator.
struct Membership {
  int size = 1;
  /// How many of them an elastic job can do without.
  int spare = 0;
  /// Unknown where torchrun numbers the nodes only as they arrive.
  std::optional<int> index;
  /// Where the coordinator may listen, the likeliest first.
  Strings hosts;
  Strings ports;
  /// Empty for the one in the user's configuration folder.
  std::string key_file;
  /// What tells this job from another. Members must agree on each field that both know.
  Fields job;
  /// The user's options say that these are one job. Slurm's tasks may be independent.
  bool is_declared = false;
};

/// Where a channel with this name may listen, the likeliest first.
Strings ports_for(const std::string& name, const Strings& taken);

/// The one that gpurun makes, if the user names none.
std::string own_key_file();

/// From the options, Slurm's variables or the launcher's flags; nothing for a gpurun that is the job's only
/// one. Throws a UserError for options that don't fit together.
std::optional<Membership> find_membership(const Policy& policy, const JobSpec& job, const Launch& launch);

}  // namespace gpurun
