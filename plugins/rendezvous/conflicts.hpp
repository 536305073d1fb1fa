#pragma once

#include <functional>

#include "meetings.hpp"

namespace gpurun::rendezvous {

/// How long a call must have waited before it is held against the job: a program may try wrong
/// arguments on purpose, and carry on when the call fails.
constexpr double settling_time = 0.5;

std::optional<plugin::Finding> rank_outside_world(const Call& call);

/// One proof, with its pids, for each group whose waiting calls can never meet. `count_ranks_of` gives the
/// number of ranks that a parent process has started with mp.spawn.
std::vector<plugin::Finding> find_conflicts(const Meetings& meetings,
                                            const std::function<int(int parent)>& count_ranks_of);

/// Whether the call has a short timeout of its own still to run out. The script may be expecting that.
bool may_time_out_soon(const Call& call);

}  // namespace gpurun::rendezvous
