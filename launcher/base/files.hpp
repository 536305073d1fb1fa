#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace gpurun {

/// The first `max_bytes` of a file; nothing, with errno set, if it can't be read.
std::optional<std::string> read_file(const std::string& path, std::size_t max_bytes = 1U << 20U);

/// The regular file, perhaps yet to be made, that `path` stands for once links are followed.
/// Nothing for a pipe, a device or an open descriptor such as /dev/stdout.
std::optional<std::string> replaceable_file(const std::string& path);

/// A reader sees the old file or the new one, never a part. By default it is for the user alone.
/// What is not a replaceable file is written in place. Returns 0 or errno.
int write_atomically(const std::string& path, std::string_view content, unsigned mode = 0600);

/// The real cause of exec's `error`: a script's CRLF line ends or its missing interpreter, for example.
std::string why_cannot_run(const std::string& program, int error);

/// Paths in `folder` whose names end in `suffix`, sorted; none if the folder is missing.
Strings list_folder(const std::string& folder, std::string_view suffix = {});

/// Makes the folder and its missing parents, for the user alone. Returns 0 or errno.
int make_private_folder(const std::string& path);

/// With the home folder for a leading `~` or `~user`, as in a shell.
std::string expand_home(const std::string& path);
/// The first executable file of that name in the folders of PATH; empty if there is none.
std::string program_on_path(const std::string& name);

bool path_exists(const std::string& path);
/// Empty for an unset variable.
std::string environment_value(const std::string& name);
std::string host_name();

/// Twice as many digits as `bytes`, from the kernel. Throws if it has none to give.
std::string random_hex(std::size_t bytes);

}  // namespace gpurun
