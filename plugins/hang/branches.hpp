#pragma once

#include "picture.hpp"

namespace gpurun::hang {

/// `file:line` of an `if` about the rank, such as `if rank == 0:`, that encloses one of the user's own
/// frames. Empty if there is none, or the source can't be read here.
std::string branch_on_rank(const plugin::Strings& stack);

}  // namespace gpurun::hang
