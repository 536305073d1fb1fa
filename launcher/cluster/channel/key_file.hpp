#pragma once

#include <string>

namespace gpurun::channel {

/// The secret in a private file of 16 bytes or more. With `may_create`, a missing one is made, and members
/// that make it at once on a shared home all get the same. Throws a UserError.
std::string read_key_file(const std::string& path, bool may_create);

}  // namespace gpurun::channel
