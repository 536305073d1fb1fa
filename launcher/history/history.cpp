#include "history/history.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "base/duration.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/locations.hpp"
#include "base/secrets.hpp"
#include "views/json_report.hpp"

namespace gpurun {
namespace {

/// Gives up what says least first, and marks the cut.
std::string bounded_report(RunRecord run) {
  std::string text = json_report(run);
  for (auto attempt = run.attempts.begin();
       text.size() > History::max_run_bytes && attempt != run.attempts.end();) {
    for (const auto half = attempt + (run.attempts.end() - attempt + 1) / 2; attempt != half; ++attempt) {
      attempt->diagnosis.findings = {
          {.cause = "unknown",
           .summary = "this attempt's other findings and its ranks were cut, to bound the history"}};
      attempt->ranks.clear();
    }
    text = json_report(run);
  }
  while (text.size() > History::max_run_bytes && run.attempts.size() > 1) {
    run.attempts.erase(run.attempts.begin(), run.attempts.begin() + std::ssize(run.attempts) / 2);
    text = json_report(run);
  }
  return text;
}

/// By when each was written: a week's training must not be the first to go as it ends.
void keep_newest(const Strings& paths, std::size_t most) {
  struct stat file {};
  std::multimap<std::pair<long, long>, std::pair<std::string, std::size_t>, std::greater<>> newest_first;
  for (const auto& path : paths) {
    if (stat(path.c_str(), &file) != 0) continue;
    newest_first.emplace(std::pair(file.st_mtim.tv_sec, file.st_mtim.tv_nsec),
                         std::pair(path, static_cast<std::size_t>(file.st_size)));
  }
  std::size_t count = 0;
  std::size_t bytes = 0;
  for (const auto& [time, entry] : newest_first) {
    bytes += std::min(entry.second, History::max_run_bytes);
    if (++count > most || bytes > History::max_bytes) unlink(entry.first.c_str());
  }
}

}  // namespace

History::History() : folder_(state_folder().empty() ? "" : state_folder() + "/runs") {}

std::string History::new_id() {
  const Seconds now = wall_clock_now();
  const auto whole = static_cast<std::time_t>(now);
  std::tm parts{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y%m%d-%H%M%S", gmtime_r(&whole, &parts));
  const std::string milliseconds =
      fmt::to_string(1000 + static_cast<int>((now - static_cast<Seconds>(whole)) * 1000));
  return fmt::format("{}-{}{}", stamp.data(), milliseconds.substr(1), random_hex(3));
}

int History::keep(RunRecord run) const {
  if (folder_.empty()) return 0;
  const bool is_plain = !has_findings(run);
  const std::string folder = is_plain ? folder_ + "/plain" : folder_;
  if (const int error = path_exists(folder) ? 0 : make_private_folder(folder)) return error;
  const std::string path = fmt::format("{}/{}.json", folder, base_name(run.id));
  // Reading the folder would double what a short job costs, so one run in 16 does it.
  const bool prunes_plain = run.id.ends_with('0');
  const int error = write_atomically(path, bounded_report(std::move(run)), S_IRUSR | S_IWUSR);
  if (!is_plain) prune();
  if (is_plain && prunes_plain) prune_plain();
  return error;
}

Strings History::entries() const {
  if (folder_.empty()) return {};
  Strings paths = list_folder(folder_, ".json");
  for (auto& path : list_folder(folder_ + "/plain", ".json")) paths.push_back(std::move(path));
  std::ranges::sort(paths, {}, [](const std::string& path) { return base_name(path); });
  return paths;
}

void History::prune_plain() const { keep_newest(list_folder(folder_ + "/plain"), max_plain_runs); }

void History::prune() const {
  constexpr Seconds abandoned_after = 3600;
  struct stat file {};
  for (const auto& path : list_folder(folder_, ".partial")) {
    if (stat(path.c_str(), &file) == 0 &&
        wall_clock_now() > static_cast<Seconds>(file.st_mtime) + abandoned_after)
      unlink(path.c_str());
  }
  keep_newest(list_folder(folder_, ".json"), max_runs);
}

std::optional<RunRecord> History::find_requeued(const RunRecord& current) const {
  const Strings paths = entries();
  const std::string mark = fmt::format("{}{}\"", R"("slurm_job": ")", current.slurm_job);
  for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
    const std::string text = read_file(*path, max_run_bytes).value_or("");
    if (!contains(text, mark)) continue;
    try {
      if (RunRecord earlier = parse_report(text, *path); is_earlier_start(earlier, current)) return earlier;
    } catch (const UserError&) {
      continue;
    }
  }
  return std::nullopt;
}

RunRecord load_report(const std::string& path) {
  constexpr std::size_t largest_report = 256U << 20U;
  const auto text = read_file(path, largest_report);
  if (!text) throw UserError(fmt::format("cannot read {}: {}", path, errno_text()));
  return parse_report(*text, path);
}

bool is_earlier_start(const RunRecord& earlier, const RunRecord& current) {
  // The arguments may name the nodes, which a requeue changes.
  return earlier.slurm_job == current.slurm_job && earlier.slurm_restarts < current.slurm_restarts &&
         earlier.member == current.member && masked(earlier.folder) == masked(current.folder) &&
         earlier.command.size() == current.command.size() &&
         masked(earlier.command.at(0)) == masked(current.command.at(0));
}

bool has_findings(const RunRecord& run) {
  const auto matters = [](const Finding& finding) {
    return finding.role > Role::hint || finding.urgency != Urgency::none;
  };
  return std::ranges::any_of(run.attempts, [&](const AttemptRecord& attempt) {
    return attempt.diagnosis.cause || std::ranges::any_of(attempt.diagnosis.findings, matters);
  });
}

}  // namespace gpurun
