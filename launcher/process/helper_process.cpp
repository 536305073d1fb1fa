#include "process/helper_process.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/locations.hpp"

namespace gpurun {

HelperProcess::HelperProcess(Strings command, const Environment& env) {
  auto [ours, theirs] = make_pipe();
  if (!contains(command[0], "/")) command[0] = fmt::format("{}/{}", helpers_folder(), command[0]);
  pid_ = spawn({.command = command,
                .env = env,
                .descriptors = {{theirs.get(), STDOUT_FILENO}, {theirs.get(), STDERR_FILENO}}})
             .pid;
  if (pid_ > 0) output_ = std::move(ours);
}

HelperProcess::~HelperProcess() { end_child(pid_); }

HelperProcess::End HelperProcess::collect(Seconds limit, std::string& text,
                                          const std::function<void()>& while_waiting) {
  if (pid_ < 0) return End::missing;
  constexpr std::size_t longest_text = 1U << 20U;
  for (const Seconds deadline = monotonic_now() + limit; monotonic_now() < deadline;) {
    if (while_waiting) while_waiting();
    if (!wait_readable(output_.get(), 500)) continue;
    std::array<char, 4096> block{};
    const ssize_t count = read(output_.get(), block.data(), block.size());
    if (count > 0 && text.size() < longest_text) text.append(block.data(), static_cast<std::size_t>(count));
    if (count > 0) continue;
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) == 0) {
      poll(nullptr, 0, 1);
      continue;
    }
    pid_ = -1;
    return status != 0 ? End::crashed : End::finished;
  }
  return End::timed_out;
}

}  // namespace gpurun
