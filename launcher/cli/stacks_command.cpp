#include <algorithm>
#include <array>
#include <gpurun/procfs.hpp>

#include "base/files.hpp"
#include "cli/commands.hpp"
#include "process/proc.hpp"
#include "sources/agent_channel.hpp"
#include "views/message.hpp"

namespace gpurun {
namespace {

pid_t choose_run(const Strings& words) {
  std::vector<ProcessInfo> runs;
  for (const pid_t pid : find_gpuruns()) {
    const auto process = read_process(pid);
    if (process && (words.empty() || fmt::to_string(pid) == words[0]) && connect_to_gpurun(pid))
      runs.push_back(*process);
  }
  if (runs.empty()) {
    throw UserError(words.empty() ? "you have no job running under gpurun on this host"
                                  : fmt::format("you have no running gpurun with pid {}", words[0]));
  }
  std::ranges::sort(runs, std::greater(), &ProcessInfo::started);
  if (runs.size() == 1) return runs[0].pid;
  Strings names;
  for (const auto& run : runs) {
    // Below gpurun are its keeper and helpers, and then the job.
    const auto below = descendants_of(run.pid);
    const auto job =
        std::ranges::find_if(below, [&](const ProcessInfo& one) { return one.parent != run.pid; });
    names.push_back(fmt::format(
        "{}{}", run.pid, job == below.end() ? "" : fmt::format(" ({})", plugin::program_name(job->pid))));
  }
  write_all(STDERR_FILENO, MessageStyle::for_descriptor(STDERR_FILENO)
                               .line("note", "showing the newest of your jobs; name another by its pid: " +
                                                 join(names, ", ")));
  return runs[0].pid;
}

}  // namespace

int stacks_command(const Arguments& arguments) {
  if (arguments.words.size() > 1) throw UserError("`gpurun stacks` takes one run: its gpurun's pid");
  const Descriptor channel = connect_to_gpurun(choose_run(arguments.words));
  write_all(channel.get(), "{\"kind\": \"inspect\"}\n");
  constexpr int patience_ms = 10'000;
  std::string answer;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; wait_readable(channel.get(), patience_ms) &&
                          (count = read(channel.get(), block.data(), block.size())) > 0;) {
    answer.append(block.data(), static_cast<std::size_t>(count));
  }
  if (answer.empty())
    throw UserError("the job's gpurun gave no answer", "it may be suspended, or the job has just ended");
  for (const auto& line : split(answer, '\n')) print(printable(line) + "\n");
  return 0;
}

}  // namespace gpurun
