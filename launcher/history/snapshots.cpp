#include "history/snapshots.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/locations.hpp"
#include "history/history.hpp"
#include "views/status_json.hpp"

namespace gpurun {
namespace {

/// A gpurun writes at least every 10 s. The rest is for a slow file system, and for clocks that differ.
constexpr Seconds lost_after = 45;
constexpr Seconds forgotten_after = 30 * 24 * 3600;

std::string snapshot_folder() { return state_folder().empty() ? "" : state_folder() + "/running"; }

std::string id_in(const std::string& path) { return replace_all(base_name(path), ".json", ""); }

/// Nothing if the run has just ended.
std::optional<Status> load_snapshot(const std::string& path) {
  constexpr std::size_t largest = 256U << 20U;
  const auto text = read_file(path, largest);
  if (!text) return std::nullopt;
  Status status = parse_status(*text, path);
  const Seconds silent_for = wall_clock_now() - status.updated;
  // A container may have this host's name and other pids, so a fresh snapshot wins.
  constexpr Seconds fresh = 2.5;
  const bool is_dead = status.run.host == host_name() && kill(status.run.pid, 0) != 0 && errno == ESRCH;
  if (silent_for > lost_after || (is_dead && silent_for > (status.attempt().steps.count ? fresh : 0)))
    status.state = RunState::lost;
  return status;
}

/// By id: the snapshot's file, and the history's.
std::map<std::string, std::pair<std::string, std::string>> files_by_id() {
  std::map<std::string, std::pair<std::string, std::string>> files;
  for (const auto& path : snapshot_folder().empty() ? Strings() : list_folder(snapshot_folder(), ".json"))
    files[id_in(path)].first = path;
  for (const auto& path : History().entries()) files[id_in(path)].second = path;
  return files;
}

Status load_run(const std::string& id, const std::pair<std::string, std::string>& files) {
  std::optional<Status> running = files.first.empty() ? std::nullopt : load_snapshot(files.first);
  if (running && (files.second.empty() || running->state != RunState::lost)) return *running;
  const std::string kept = files.second.empty() ? files_by_id()[id].second : files.second;
  if (kept.empty()) throw UserError(fmt::format("the run {} has ended, and is not on record", id));
  Status ended = status_of(load_report(kept));
  return running && running->updated > ended.updated + 1 ? *running : ended;
}

bool is_live(const Status& status) {
  return status.state != RunState::ended && status.state != RunState::lost;
}

}  // namespace

std::string snapshot_path(const std::string& run_id) {
  return snapshot_folder().empty() ? "" : fmt::format("{}/{}.json", snapshot_folder(), base_name(run_id));
}

void forget_old_snapshots() {
  struct stat file {};
  for (const auto& path : list_folder(snapshot_folder())) {
    if (stat(path.c_str(), &file) == 0 &&
        wall_clock_now() > static_cast<Seconds>(file.st_mtime) + forgotten_after)
      unlink(path.c_str());
  }
}

std::optional<RunRecord> find_snapshot(const std::function<bool(const RunRecord&)>& fits) {
  const Strings paths = snapshot_folder().empty() ? Strings() : list_folder(snapshot_folder(), ".json");
  for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
    try {
      if (const auto status = load_snapshot(*path); status && fits(status->run)) return status->run;
    } catch (const UserError&) {
      continue;
    }
  }
  return std::nullopt;
}

Status status_of(RunRecord run) {
  Status status{.state = run.outcome == Outcome::running ? RunState::lost : RunState::ended,
                .run = std::move(run)};
  status.updated = status.attempt().started + status.attempt().seconds;
  for (const RankRecord& rank : status.attempt().ranks)
    status.ranks.push_back({.rank = rank.rank, .host = rank.host, .state = "ended", .waiting = rank.waiting});
  return status;
}

std::vector<Status> all_runs(const std::function<void(const std::string&)>& warn,
                             const std::function<void(Status&)>& strip) {
  std::vector<Status> runs;
  for (const auto& [id, files] : files_by_id()) {
    try {
      strip(runs.emplace_back(load_run(id, files)));
    } catch (const UserError& error) {
      warn(error.what());
    }
  }
  return runs;
}

Status find_run(const std::string& name) {
  if (contains(name, "/") || (!name.empty() && path_exists(name) && !to_int(name)))
    return status_of(load_report(name));
  const auto files = files_by_id();
  if (const auto exact = files.find(name); exact != files.end()) return load_run(name, exact->second);
  const auto fits = [&](const Status& status) {
    return name.empty() || fmt::to_string(status.run.pid) == name || status.run.slurm_job == name ||
           status.run.slurm_task == name;
  };
  // The running ones first, so that the usual question reads few files.
  const bool is_number = name.find_first_not_of("0123456789_") == std::string::npos;
  for (const bool only_live : {true, false}) {
    for (auto file = files.rbegin(); is_number && file != files.rend(); ++file) {
      if (only_live && file->second.first.empty()) continue;
      try {
        Status status = load_run(file->first, file->second);
        if (fits(status) && (is_live(status) || !only_live)) return status;
      } catch (const UserError&) {
        continue;  // `gpurun history` names the damaged ones.
      }
    }
  }
  if (name.empty()) throw UserError("you have no run on record yet", "start one with `gpurun -- COMMAND`");
  Strings ids;
  for (const auto& [id, paths] : files) {
    if (id.starts_with(name) || id.ends_with(name)) ids.push_back(id);
  }
  if (ids.size() == 1) return load_run(ids[0], files.at(ids[0]));
  throw UserError(fmt::format("{}{}`", ids.empty() ? "no run is called `" : "several runs fit `", name),
                  "`gpurun history` lists them");
}

}  // namespace gpurun
