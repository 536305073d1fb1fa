#pragma once

#include <string>

namespace gpurun {

/// A policy that the user did not name must be theirs or root's alone, or in the same hands as the file that
/// extends it, if there is one. Throws a UserError that says how to go on.
void require_trusted(const std::string& path, const std::string& extended_by = {});

/// Whether only root and this user can change the file or folder, or put another in its place.
bool is_in_safe_hands(const std::string& path);

}  // namespace gpurun
