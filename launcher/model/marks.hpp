#pragma once

#include <string_view>

/// gpurun's own entries in `Finding::captures`. No RE2 group can have a dot in its name, so no rule sets one.
namespace gpurun::mark {

/// The process that reported it was waiting for the one at fault.
inline constexpr const char* bystander = "gpurun.bystander";
/// A launcher's number for the process, which may be a rank's or a node's.
inline constexpr const char* label = "gpurun.label";
inline constexpr const char* local_rank = "gpurun.local-rank";
/// Slurm's name for the node.
inline constexpr const char* node = "gpurun.node";
/// The summary starts with `some_rank`, in gpurun's or a rule's own words.
inline constexpr const char* unnamed_rank = "gpurun.unnamed-rank";

constexpr bool is_mark(std::string_view name) { return name.starts_with("gpurun."); }

}  // namespace gpurun::mark

namespace gpurun {

/// Stands for the rank in a summary until its number is known.
inline constexpr std::string_view some_rank = "a rank";

}  // namespace gpurun
