#include <algorithm>
#include <filesystem>

#include "cli/commands.hpp"
#include "detect/detection.hpp"
#include "policy/decision.hpp"
#include "report/json_report.hpp"
#include "report/message.hpp"
#include "run/replay.hpp"
#include "stream/log_file.hpp"

namespace gpurun {
namespace {

struct LogPath {
  std::string path;
  /// A file that the user named must be a log; one that was only found in a folder need not.
  bool named;
};

std::vector<LogPath> expand_folders(const Strings& paths) {
  namespace fs = std::filesystem;
  std::vector<LogPath> logs;
  for (const auto& path : paths) {
    std::error_code error;
    if (!fs::is_directory(path, error)) {
      logs.push_back({path, true});
      continue;
    }
    Strings found;
    for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error)) {
      // Code quotes errors that never happened, and run folders often keep a copy of it.
      static const Strings not_logs{".py",     ".sh",  ".yaml", ".yml", ".md",          ".ipynb",
                                    ".sbatch", ".cpp", ".cu",   ".pt",  ".safetensors", ".ckpt"};
      std::error_code ignored;
      const bool hidden = entry->path().filename().string().starts_with('.');
      if (hidden) entry.disable_recursion_pending();
      if (!hidden && entry->is_regular_file(ignored) &&
          std::ranges::count(not_logs, entry->path().extension().string()) == 0)
        found.push_back(entry->path());
    }
    if (error) throw UserError(cat("cannot read ", path, ": ", error.message()));
    std::ranges::sort(found);
    for (auto& file : found) logs.push_back({std::move(file), false});
  }
  return logs;
}

/// Returns what is wrong with the file, if it holds no text.
std::string read_into(Detection& detection, const LogPath& log) {
  const std::string name = log.path == "-" ? "standard input" : log.path;
  const int stream = detection.open_stream(source_for_file(log.path == "-" ? "stdin" : log.path));
  const LogReading reading =
      read_log(log.path, [&](std::string_view bytes) { detection.feed(stream, bytes); });
  detection.close_stream(stream);
  if (!reading.damage.empty()) warn(cat(name, " was read only in part: ", reading.damage));
  if (reading.content == LogContent::text) return {};
  return cat(name, reading.content == LogContent::empty ? " is empty" : " is a binary file, not a log");
}

}  // namespace

int diagnose_command(const Arguments& arguments) {
  if (arguments.words.empty())
    throw UserError("no log to read", "name files or folders, or `-` for standard input");
  if (arguments.has("replay") && arguments.has("json")) throw UserError("choose one of --json and --replay");
  Configuration configuration = Configuration::from(arguments);
  Detection detection(configuration.catalog, {});
  Strings complaints;
  bool has_text = false;
  for (const LogPath& log : expand_folders(arguments.words)) {
    const std::string complaint = read_into(detection, log);
    has_text = has_text || complaint.empty();
    if (!complaint.empty() && log.named) complaints.push_back(complaint);
  }
  if (!has_text)
    throw UserError(complaints.empty() ? cat(join(arguments.words, ", "),
                                             " holds no log: it is empty, or has only binary files")
                                       : join(complaints, "; "));
  for (const auto& complaint : complaints) warn(complaint);

  detection.settle();
  std::vector<Finding> in_order;
  const Diagnosis diagnosis =
      detection.conclude(true, [&](std::vector<Finding>& findings) { in_order = findings; });
  for (const auto& warning : detection.take_news().warnings) warn(warning);
  const MessageStyle style = MessageStyle::for_descriptor(STDOUT_FILENO);
  if (arguments.has("json")) {
    print(json_report(diagnosis));
  } else if (arguments.has("replay")) {
    const auto given = arguments.values.find("command");
    const JobSpec job{given == arguments.values.end() || trim(given->second).empty()
                          ? Strings{"python"}
                          : split(given->second, ' '),
                      current_environment()};
    print(replay(configuration.policy, job, in_order, diagnosis, style));
  } else if (diagnosis.cause) {
    Strings offers;
    for (const auto& correction : diagnosis.cause->corrections) {
      const std::string flag =
          correction.risk == CorrectionClass::neutral ? "" : cat(" --allow ", name_of(correction.risk));
      offers.push_back(cat("`gpurun", flag, " -- COMMAND` can retry with ", describe(correction)));
    }
    print(style.finding(*diagnosis.cause, {.offers = offers}));
  } else {
    print(style.line("note", "no failure found"));
  }
  return diagnosis.cause ? 1 : 0;
}

}  // namespace gpurun
