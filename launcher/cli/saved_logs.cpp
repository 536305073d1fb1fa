#include "cli/saved_logs.hpp"

#include <algorithm>
#include <filesystem>

#include "cli/commands.hpp"
#include "text/log_file.hpp"

namespace gpurun {
namespace {

namespace fs = std::filesystem;

/// Code quotes errors that never happened, and run folders often keep a copy of it.
bool is_no_log(const fs::path& path) {
  static const Strings endings{".py", ".sh",  ".yaml", ".yml", ".md",  ".sbatch", ".cpp",        ".cu",
                               ".pt", ".pth", ".bin",  ".npz", ".whl", ".ckpt",   ".safetensors"};
  return path.filename().string().starts_with('.') ||
         std::ranges::count(endings, path.extension().string()) > 0;
}

/// `slurm-7.err` for `slurm-7.out`, PBS's `job.e7` for `job.o7`, and the other way round.
std::string other_stream_of(const std::string& path) {
  static const Pattern stream(R"((?:\.|std)(?P<word>out|err)(?:\.log|\.txt)?$|\.(?P<letter>[oe])\d+$)");
  static const Fields others{{"out", "err"}, {"err", "out"}, {"o", "e"}, {"e", "o"}};
  auto found = stream.captures(path);
  const std::string_view name = found["word"].empty() ? found["letter"] : found["word"];
  if (name.empty()) return {};
  return std::string(path).replace(offset_of(name, path), name.size(), others.at(std::string(name)));
}

class SavedLogs {
 public:
  explicit SavedLogs(Detection& detection) : detection_(detection) {}

  void read(const Strings& paths) {
    for (const auto& path : paths) {
      std::error_code ignored;
      fs::is_directory(path, ignored) ? read_folder(path) : read_file(path, true);
    }
    if (!has_text_ && !complaints_.empty()) throw UserError(join(complaints_, "; "));
    if (!has_text_)
      throw UserError(
          fmt::format("{} holds no log: it is empty, or has only code and binary files", join(paths, ", ")));
    for (const auto& complaint : complaints_) warn(complaint);
    name_the_skipped();
    for (const auto& path : paths) name_other_stream(path);
  }

 private:
  void read_folder(const std::string& folder) {
    std::error_code error;
    Strings found;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error),
         end;
         !error && entry != end; entry.increment(error)) {
      std::error_code ignored;
      const bool is_folder = entry->is_directory(ignored);
      const bool is_closed =
          is_folder && (entry->is_symlink(ignored) || access(entry->path().c_str(), R_OK | X_OK) != 0);
      if (is_no_log(entry->path()) || is_closed) {
        entry.disable_recursion_pending();
        skipped_.push_back(entry->path());
      } else if (!is_folder) {
        (entry->is_regular_file(ignored) ? found : skipped_).push_back(entry->path());
      }
    }
    if (error) throw UserError(fmt::format("cannot read {}: {}", folder, error.message()));
    std::ranges::sort(found);
    for (const auto& file : found) {
      try {
        read_file(file, false);
      } catch (const UserError& problem) {
        complaints_.emplace_back(problem.what());
      }
    }
  }

  /// A file that the user named must be a log; one that was only found need not.
  void read_file(const std::string& path, bool is_named) {
    std::error_code ignored;
    read_files_.insert(fs::weakly_canonical(path, ignored));
    const std::string name = path == "-" ? "standard input" : path;
    LogFile file(path);
    bool has_content = false;
    while (file.next()) {
      const bool is_member = !file.member().empty();
      const std::string source = (path == "-" ? "stdin" : path) + (is_member ? "/" + file.member() : "");
      const LogContent content =
          is_member && is_no_log(file.member()) ? LogContent::binary : read_log(file, source);
      has_content = has_content || content != LogContent::empty;
      if (content != LogContent::binary) continue;
      if (is_named && !is_member) complaints_.push_back(name + " is a binary file, not a log");
      if (!is_named || is_member) skipped_.push_back(source);
    }
    if (is_named && !has_content) complaints_.push_back(name + " is empty");
  }

  LogContent read_log(LogFile& file, const std::string& name) {
    TextSource source = source_for_file(name);
    source.is_saved = true;
    const int stream = detection_.open_stream(std::move(source));
    const LogReading reading = file.read([&](std::string_view bytes) { detection_.feed(stream, bytes); });
    detection_.close_stream(stream);
    if (!reading.damage.empty()) warn(fmt::format("{} was read only in part: {}", name, reading.damage));
    has_text_ = has_text_ || reading.content == LogContent::text;
    return reading.content;
  }

  void name_the_skipped() {
    constexpr std::size_t most_named = 8;
    if (skipped_.empty()) return;
    // Those that a log is likeliest to hide among come first.
    std::ranges::sort(skipped_, {}, [](const std::string& path) { return std::pair(is_no_log(path), path); });
    const std::size_t more = skipped_.size() - std::min(skipped_.size(), most_named);
    skipped_.resize(skipped_.size() - more);
    warn(fmt::format("not read, as code, binary, hidden or closed: {}{}", join(skipped_, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : ""));
  }

  void name_other_stream(const std::string& path) {
    const std::string other = other_stream_of(path);
    std::error_code error;
    if (!other.empty() && fs::file_size(other, error) > 0 && !error &&
        !read_files_.contains(fs::weakly_canonical(other, error)))
      warn(fmt::format("{} was not read; if it is the same job's, name it too", other));
  }

  Detection& detection_;
  std::set<fs::path> read_files_;
  Strings complaints_;
  Strings skipped_;
  bool has_text_ = false;
};

}  // namespace

void read_saved_logs(const Strings& paths, Detection& detection) { SavedLogs(detection).read(paths); }

}  // namespace gpurun
