#pragma once

#include "picture.hpp"

namespace gpurun::hang {

/// Decides the waits that only a comparison between ranks can show.
void resolve_waits(Ranks& ranks);

/// The ranks that the waiting ones wait for, and that wait in no collective themselves, in order.
std::vector<const Rank*> absent_ranks(const Ranks& ranks);

/// For absent ranks that all wait in a send or recv: the ranks that wait for nothing, in order.
std::vector<const Rank*> ranks_behind_transfers(const Ranks& ranks);

}  // namespace gpurun::hang
