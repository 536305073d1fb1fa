#pragma once

#include "picture.hpp"

namespace gpurun::hang {

/// Whether some rank has waited in a collective for `seconds`, and far longer than the job ever paused.
bool waits_unusually_long(const Ranks& ranks, double now, double seconds);

/// What to say of a job that is stopped at `now`, in running time. A hang if it is stuck; a note on
/// `scheduler.stopped` if it stands still for what may be a good reason; nothing if it moves.
std::optional<plugin::Finding> describe_standstill(Ranks ranks, double now);

}  // namespace gpurun::hang
