#pragma once

#include "picture.hpp"

namespace gpurun::hang {

/// It is saving or loading one.
bool is_at_checkpoint(const Rank& rank);

/// Whether anything shows that the rank is getting somewhere. `quiet_for` is for how long nothing has.
bool shows_progress(const Rank& rank, double quiet_for);

/// Whether a stall is worth a note that nobody asked for. A server, or a script that sleeps, idles on
/// purpose.
bool seems_stuck(const Rank& rank);

/// Where ranks wait that have not moved for so long, and are in no collective.
plugin::Finding describe_stall(const Ranks& ranks, double seconds);

/// For a job that is known by its output alone.
plugin::Finding describe_silence(double seconds, const std::string& last_line);

}  // namespace gpurun::hang
