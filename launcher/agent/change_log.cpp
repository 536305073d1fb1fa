#include "agent/change_log.hpp"

#include <sys/stat.h>

#include <cstdlib>

#include "base/duration.hpp"
#include "base/files.hpp"
#include "base/locations.hpp"
#include "process/scratch_folder.hpp"

namespace gpurun {
namespace {

/// A gpurun that is killed leaves its folder behind. Only a start-up needs one.
void remove_stale_folders(const std::string& parent) {
  constexpr Seconds week = 7 * 86'400;
  for (const auto& folder : list_folder(parent)) {
    struct stat status {};
    if (lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
        static_cast<double>(status.st_mtime) < wall_clock_now() - week)
      remove_scratch_folder(folder);
  }
}

/// `stamp` is the size and the time of the last change when the job opened the file.
bool was_written_since(const std::string& stamp, const std::string& path) {
  struct stat status {};
  // A folder that is not here may be on the rank's own host.
  if (stat(path.c_str(), &status) != 0) return !path_exists(path.substr(0, path.rfind('/') + 1));
  if (status.st_size == 0) return !stamp.starts_with("0 ");
  return stamp != fmt::format("{} {}", status.st_size,
                              status.st_mtim.tv_sec * 1'000'000'000LL + status.st_mtim.tv_nsec);
}

/// The kind of note, and its parts. changes.py writes them.
void add_note(const Strings& parts, Changes& changes) {
  const std::string& kind = parts.at(0);
  if (kind == "start") changes.is_watched = true;
  if (kind == "rank") changes.has_started_ranks = true;
  if (kind == "start" && parts.size() == 3) {
    changes.ranks.insert(to_int(parts[1]).value_or(0));
    changes.world = std::max(changes.world, to_int(parts[2]).value_or(0));
  }
  if (kind == "trained") changes.has_trained = true;
  if (kind == "traced") changes.was_traced = true;
  if (kind == "drained" && parts.size() > 1) changes.drained = parts[1];
  if (!changes.first_but_proxied.empty() || parts.size() < 2) return;
  if (kind == "changed" || (kind == "opened" && parts.size() == 4 && was_written_since(parts[2], parts[3])))
    changes.first_but_proxied = parts[1];
  if (changes.first.empty()) changes.first = kind == "proxied" ? parts[1] : changes.first_but_proxied;
}

}  // namespace

ChangeLog::ChangeLog(const std::string& scratch_folder, bool for_other_hosts) : folder_(scratch_folder) {
  if (!for_other_hosts || state_folder().empty()) return;
  const std::string parent = state_folder() + "/attempts";
  std::string path = parent + "/XXXXXX";
  if (make_private_folder(parent) != 0) return;
  remove_stale_folders(parent);
  is_own_folder_ = mkdtemp(path.data()) != nullptr;
  if (is_own_folder_) folder_ = path;
}

ChangeLog::~ChangeLog() {
  if (is_own_folder_) remove_scratch_folder(folder_);
}

Changes ChangeLog::read(const std::set<pid_t>& launchers) const {
  Changes changes;
  for (const auto& path : folder_.empty() ? Strings() : list_folder(folder_, ".changes")) {
    const Strings name = split(base_name(path), '.');  // LAUNCHER.HOST.changes
    if (!launchers.empty() && !launchers.contains(to_int(name.at(0)).value_or(0))) continue;
    constexpr std::size_t longest = 64U << 20U;
    for (const auto& line : split(read_file(path, longest).value_or(""), '\n')) {
      if (const Strings parts = split(line, '\t'); !parts.empty()) add_note(parts, changes);
    }
  }
  return changes;
}

}  // namespace gpurun
