#include "process/scratch_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.hpp"

namespace gpurun {
namespace {

constexpr std::string_view scratch_prefix = "gpurun-job-";

/// /tmp comes first so that another terminal, with other variables, finds the job. XDG_RUNTIME_DIR
/// won't do: it is removed at logout, which long jobs outlive.
Strings scratch_parents() {
  Strings parents{"/tmp", "/dev/shm", "/var/tmp"};
  // A socket's path holds 107 bytes.
  constexpr std::size_t longest_parent = 64;
  const std::string chosen = environment_value("TMPDIR");
  if (chosen.starts_with('/') && chosen.size() <= longest_parent &&
      std::ranges::count(parents, chosen) == 0) {
    parents.push_back(chosen);
  }
  return parents;
}

}  // namespace

ScratchFolder::ScratchFolder() {
  for (const auto& parent : scratch_parents()) {
    std::string path = fmt::format("{}/{}{}-XXXXXX", parent, scratch_prefix, getpid());
    if (mkdtemp(path.data()) == nullptr) continue;
    chmod(path.c_str(), S_IRWXU);  // Whatever the umask is.
    path_ = path;
    lock_.reset(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    flock(lock_.get(), LOCK_SH | LOCK_NB);
    return;
  }
}

ScratchFolder::~ScratchFolder() { remove_scratch_folder(path_); }

void remove_scratch_folder(const std::string& path) {
  if (path.empty()) return;
  // A process that lives on may add a file meanwhile.
  for (int tries = 0; tries < 3; ++tries) {
    for (const auto& file : list_folder(path)) unlink(file.c_str());
    if (rmdir(path.c_str()) == 0 || errno != ENOTEMPTY) return;
  }
}

Strings find_scratch_folders() {
  Strings folders;
  for (const auto& parent : scratch_parents()) {
    for (const auto& path : list_folder(parent)) {
      struct stat status {};
      if (base_name(path).starts_with(scratch_prefix) && lstat(path.c_str(), &status) == 0 &&
          S_ISDIR(status.st_mode) && status.st_uid == geteuid()) {
        folders.push_back(path);
      }
    }
  }
  return folders;
}

int owner_of_scratch_folder(const std::string& path) {
  const std::string_view rest = base_name(path).substr(scratch_prefix.size());
  return to_int(rest.substr(0, rest.find('-'))).value_or(0);
}

}  // namespace gpurun
