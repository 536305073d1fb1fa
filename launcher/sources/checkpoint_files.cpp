#include "sources/checkpoint_files.hpp"

#include <glob.h>
#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "base/files.hpp"

namespace gpurun {
namespace {

/// A file's time comes from a coarser clock.
constexpr Seconds clock_slack = 0.05;

std::uint64_t inode_of(const std::string& path) {
  struct stat file {};
  return stat(path.c_str(), &file) == 0 ? file.st_ino : 0;
}

std::string folder_holding(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace

void follow_renames(Checkpoints& checkpoints) {
  constexpr std::size_t most_neighbours = 2000;
  std::set<std::uint64_t> taken;
  // A file system gives a deleted file's number to the next, so the newest save has the first claim.
  for (auto saved = checkpoints.saved.rbegin(); saved != checkpoints.saved.rend(); ++saved) {
    const bool is_free = saved->inode != 0 && taken.insert(saved->inode).second;
    if (!is_free || !saved->finished || inode_of(saved->path) == saved->inode) continue;
    const std::string folder = folder_holding(saved->path);
    const bool has_folder = path_exists(folder);
    Strings places = list_folder(has_folder ? folder : folder_holding(folder));
    places.resize(std::min(places.size(), most_neighbours));
    for (std::string& place : places) {
      if (!has_folder) place += fmt::format("/{}", base_name(saved->path));
    }
    const auto found = std::ranges::find(places, saved->inode, inode_of);
    if (found != places.end()) saved->path = *found;
  }
}

CheckpointPattern::CheckpointPattern(std::string pattern)
    : pattern_(std::move(pattern)), told_until_(wall_clock_now() - clock_slack) {}

CheckpointPattern::Match CheckpointPattern::newest_match(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_NOSORT | GLOB_BRACE, nullptr, &found);
  const Strings paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  const auto add = [](Match& match, const std::string& path) {
    struct stat file {};
    if (stat(path.c_str(), &file) != 0) return;
    match.modified = std::max(match.modified, static_cast<double>(file.st_mtim.tv_sec) +
                                                  static_cast<double>(file.st_mtim.tv_nsec) / 1e9);
    match.bytes += static_cast<std::uint64_t>(file.st_size);
    if (path == match.path) match.inode = file.st_ino;
  };
  Match newest;
  for (const std::string& path : paths) {
    Match match{path};
    add(match, path);
    if (match.modified > newest.modified) newest = match;
  }
  for (const std::string& part : newest.path.empty() ? Strings() : list_folder(newest.path))
    add(newest, part);
  return newest;
}

std::optional<seen::Saved> CheckpointPattern::tell(const Match& match) {
  if (match.modified <= told_until_ || match.bytes == 0) return std::nullopt;
  told_until_ = match.modified;
  return seen::Saved{std::filesystem::absolute(match.path), true, match.inode};
}

std::optional<seen::Saved> CheckpointPattern::poll() try {
  if (looking_.valid() && looking_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return std::nullopt;
  const Match match = looking_.valid() ? looking_.get() : Match();
  // The one before is whole once the job has gone on to another.
  const Match before = std::exchange(last_seen_, match);
  std::packaged_task<Match()> look([pattern = pattern_] { return newest_match(pattern); });
  looking_ = look.get_future();
  std::thread(std::move(look)).detach();
  return match == before || match.path != before.path ? tell(before) : std::nullopt;
} catch (const std::system_error&) {
  looking_ = {};
  return std::nullopt;
}

std::optional<seen::Saved> CheckpointPattern::last_look() { return tell(newest_match(pattern_)); }

}  // namespace gpurun
