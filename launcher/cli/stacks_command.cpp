#include <algorithm>
#include <array>
#include <gpurun/procfs.hpp>

#include "agent/agent_channel.hpp"
#include "base/files.hpp"
#include "cli/commands.hpp"
#include "process/proc.hpp"
#include "process/scratch_folder.hpp"
#include "report/message.hpp"

namespace gpurun {
namespace {

std::string command_line_of(int pid) { return printable(plugin::command_line(pid), 120); }

std::string choose_run(const Strings& words) {
  Strings folders = find_scratch_folders();
  std::erase_if(folders, [&](const std::string& folder) {
    const std::string pid = cat(owner_of_scratch_folder(folder));
    return !path_exists("/proc/" + pid) || !connect_to_channel(folder) || (!words.empty() && pid != words[0]);
  });
  if (folders.empty()) {
    throw UserError(words.empty() ? "you have no job running under gpurun on this host"
                                  : cat("you have no running gpurun with pid ", words[0]));
  }
  std::ranges::sort(folders, std::greater(), [](const std::string& folder) {
    return read_process(owner_of_scratch_folder(folder)).value_or(ProcessInfo{}).started;
  });
  Strings runs;
  for (const auto& folder : folders)
    runs.push_back(
        cat(owner_of_scratch_folder(folder), " (", command_line_of(owner_of_scratch_folder(folder)), ")"));
  if (runs.size() > 1) {
    write_all(STDERR_FILENO, MessageStyle::for_descriptor(STDERR_FILENO)
                                 .line("note", "showing the newest of your jobs; name another by its pid: " +
                                                   join(runs, ", ")));
  }
  return folders[0];
}

}  // namespace

int stacks_command(const Arguments& arguments) {
  if (arguments.words.size() > 1) throw UserError("`gpurun stacks` takes one run: its gpurun's pid");
  const Descriptor channel = connect_to_channel(choose_run(arguments.words));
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
