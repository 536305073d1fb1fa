#pragma once

#include <string>

namespace gpurun {

/// A policy can run commands, so one that the user did not name must be theirs or root's alone.
/// Throws a UserError that says how to make it so.
void require_trusted(const std::string& path);

/// Whether only root and this user can change the file or folder, or put another in its place.
bool is_in_safe_hands(const std::string& path);

}  // namespace gpurun
