#include "sources/side_logs.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/files.hpp"
#include "process/job_output.hpp"

namespace gpurun {
namespace {

/// An error that ended a rank is at the end of its file.
constexpr long longest_tail = 64L << 20;

/// nccl.HOST.PID.log
std::optional<int> writer_of(const std::string& path) {
  const Strings parts = split(base_name(path), '.');
  return parts.size() < 2 ? std::nullopt : to_int(parts[parts.size() - 2]);
}

}  // namespace

void remove_nccl_logs(const std::string& scratch_folder, const std::set<pid_t>& restarted) {
  for (const auto& path : list_folder(scratch_folder, ".log")) {
    const pid_t pid = writer_of(path).value_or(0);
    if (restarted.contains(pid) || !read_process(pid)) unlink(path.c_str());
  }
}

SideLogs::SideLogs(Detection& detection, const JobState& state, std::string scratch_folder)
    : detection_(detection), state_(state), scratch_folder_(std::move(scratch_folder)) {
  clock_gettime(CLOCK_REALTIME_COARSE, &started_);
}

void SideLogs::read_from(const std::string& path, Tail& tail) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || tail.offset == status.st_size)
    return;
  tail.offset = std::max(tail.offset > status.st_size ? 0 : tail.offset, status.st_size - longest_tail);
  std::string block(std::size_t{64} * 1024, '\0');
  for (ssize_t count = 0; tail.offset < status.st_size &&
                          (count = pread(file.get(), block.data(), block.size(), tail.offset)) > 0;) {
    detection_.feed(tail.stream, {block.data(), static_cast<std::size_t>(count)});
    tail.offset += count;
  }
}

void SideLogs::read_nccl_logs() {
  for (const auto& path : scratch_folder_.empty() ? Strings() : list_folder(scratch_folder_, ".log")) {
    if (!nccl_logs_.contains(path)) {
      nccl_logs_[path] = {
          detection_.open_stream(state_.source_for("NCCL's log", {.pid = writer_of(path).value_or(0)})), 0};
    }
    read_from(path, nccl_logs_[path]);
  }
}

void SideLogs::read_rank_files() {
  namespace fs = std::filesystem;
  auto files = state_.output_files;
  std::error_code error;
  // Without the agent: torchrun's FOLDER/RUN/attempt_N/LOCAL_RANK/stderr.log
  for (fs::recursive_directory_iterator entry(state_.launch.log_folder, error), end; !error && entry != end;
       entry.increment(error)) {
    struct stat status {};
    const std::string path = entry->path();
    if (!(path.ends_with("/stderr.log") || path.ends_with("/stdout.log")) || stat(path.c_str(), &status) != 0)
      continue;
    if (std::tie(status.st_mtim.tv_sec, status.st_mtim.tv_nsec) < std::tie(started_.tv_sec, started_.tv_nsec))
      continue;
    std::error_code unresolved;
    files.try_emplace(fs::canonical(path, unresolved), JobState::OutputFile{source_for_file(path)});
  }
  for (auto& [path, file] : files) {
    if (is_own_output(path)) continue;
    // Line numbers would count from where the reading starts.
    std::error_code unreadable;
    file.source.numbered = file.offset == 0 && fs::file_size(path, unreadable) <= longest_tail;
    Tail tail{detection_.open_stream(file.source), file.offset};
    read_from(path, tail);
    detection_.close_stream(tail.stream);
  }
}

}  // namespace gpurun
