#include <algorithm>
#include <filesystem>

#include "cli/commands.hpp"
#include "detect/detection.hpp"
#include "diagnosis/diagnose.hpp"
#include "policy/decision.hpp"
#include "text/log_file.hpp"
#include "views/json_report.hpp"
#include "views/message.hpp"
#include "views/replay.hpp"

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
    if (error) throw UserError(fmt::format("cannot read {}: {}", path, error.message()));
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
  if (!reading.damage.empty()) warn(fmt::format("{} was read only in part: {}", name, reading.damage));
  if (reading.content == LogContent::text) return {};
  return fmt::format("{}{}", name,
                     reading.content == LogContent::empty ? " is empty" : " is a binary file, not a log");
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
    throw UserError(complaints.empty() ? fmt::format("{} holds no log: it is empty, or has only binary files",
                                                     join(arguments.words, ", "))
                                       : join(complaints, "; "));
  for (const auto& complaint : complaints) warn(complaint);

  detection.settle();
  const std::vector<Finding> findings = detection.findings();
  const Diagnosis diagnosis = diagnose(findings, [&](Finding& cause) { detection.refine_by_plugins(cause); });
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
    print(replay(configuration.policy, job, findings, diagnosis, style));
  } else if (diagnosis.cause) {
    Strings offers;
    for (const auto& correction : diagnosis.cause->corrections) {
      const std::string flag = correction.risk == CorrectionClass::neutral
                                   ? ""
                                   : fmt::format(" --allow {}", name_of(correction.risk));
      offers.push_back(fmt::format("`gpurun{} -- COMMAND` can retry with {}", flag, describe(correction)));
    }
    print(style.finding(*diagnosis.cause, {.offers = offers}));
  } else {
    print(style.line("note", "no failure found"));
  }
  return diagnosis.cause ? 1 : 0;
}

}  // namespace gpurun
