#pragma once

#include "policy/decision.hpp"

namespace gpurun {

/// What gpurun does after a failed attempt, in words. `budget` has been charged for it.
std::string describe_action(const Policy& policy, const Decision& decision, const Budget& budget, bool killed,
                            int attempt);

/// Sums up a repaired run, whose diagnosis may be thousands of lines up by now.
Finding describe_repair(const RunRecord& run);

/// A shell command that starts with every correction of `last` in force, so that no attempt is lost;
/// exact but for its masked secrets. Empty if there is none, or if a message can't show it as it is.
std::string corrected_command(Strings flags, const JobSpec& first, const JobSpec& last);

/// Where gpurun has a correction but holds back: the command to run by hand. Otherwise empty.
std::string offer_corrected_command(const Strings& flags, const JobSpec& first, const Decision& decision);

}  // namespace gpurun
