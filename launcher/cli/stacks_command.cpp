#include <algorithm>
#include <array>
#include <gpurun/procfs.hpp>

#include "base/files.hpp"
#include "base/locations.hpp"
#include "cli/commands.hpp"
#include "history/snapshots.hpp"
#include "model/finding_json.hpp"
#include "process/proc.hpp"
#include "slurm/scontrol.hpp"
#include "sources/agent_channel.hpp"
#include "views/message.hpp"

namespace gpurun {
namespace {

/// `run` is a gpurun's pid or a Slurm job's id; empty for any.
std::vector<ProcessInfo> runs_on_this_host(const std::string& run) {
  std::vector<ProcessInfo> runs;
  for (const pid_t pid : find_gpuruns()) {
    const auto process = read_process(pid);
    if (!process || !connect_to_gpurun(pid)) continue;
    if (fmt::to_string(pid) == run) return {*process};
    if (run.empty() || value_at(initial_environment(pid), "SLURM_JOB_ID") == run) runs.push_back(*process);
  }
  return runs;
}

/// Becomes an srun that asks on the job's first node. It returns only if there is no such job.
void ask_on_batch_host(const std::string& job, bool as_json) {
  const std::string host = is_digit(job[0]) ? batch_host_of(job) : "";
  if (host.empty() || host == environment_value("SLURMD_NODENAME")) return;
  const std::string number = own_number_of(job);
  Strings command{
      "srun",      "--jobid=" + number, "--overlap",  "--nodes=1", "--ntasks=1",     "--nodelist=" + host,
      "--chdir=/", "--input=none",      "--mpi=none", "--quiet",   own_executable(), "stacks",
      number};
  if (as_json) command.emplace_back("--json");
  std::vector<char*> words;
  std::ranges::transform(command, std::back_inserter(words), [](std::string& word) { return word.data(); });
  words.push_back(nullptr);
  execvp(words[0], words.data());
  throw UserError(fmt::format("job {} runs on {}, and srun can't be started: {}", job, host, errno_text()));
}

std::optional<Status> running_run(const std::string& name) try {
  Status status = find_run(name);
  return status.state == RunState::ended ? std::nullopt : std::optional(std::move(status));
} catch (const UserError&) {
  return std::nullopt;
}

pid_t choose_run(const std::string& wanted, bool as_json) {
  std::vector<ProcessInfo> runs = runs_on_this_host(wanted);
  // A run's id, or the newest run, may stand for a gpurun on another host.
  if (runs.empty() && !to_int(wanted) && !contains(wanted, "_")) {
    const std::optional<Status> known = running_run(wanted);
    if (known && known->run.host == host_name()) runs = runs_on_this_host(fmt::to_string(known->run.pid));
    if (known && runs.empty() && !known->run.slurm_job.empty())
      ask_on_batch_host(known->run.slurm_job, as_json);
  }
  if (runs.empty() && wanted.empty())
    throw UserError("you have no job running under gpurun on this host", "name a Slurm job by its id");
  if (runs.empty()) {
    ask_on_batch_host(wanted, as_json);
    throw UserError(fmt::format("you have no running gpurun with pid {0}, or in Slurm job {0}", wanted));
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
  if (arguments.words.size() > 1)
    throw UserError("`gpurun stacks` takes one run: its gpurun's pid, or its Slurm job's id");
  const Descriptor channel =
      connect_to_gpurun(choose_run(arguments.words.empty() ? "" : arguments.words[0], arguments.has("json")));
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
  // A site's own plugin may answer in plain text.
  Json stacks = Json::parse(answer, nullptr, false);
  if (!stacks.is_object()) stacks = {{"jobs", Json::array()}, {"text", answer}};
  if (arguments.has("json")) {
    print(spell_json(stacks) + "\n");
  } else {
    for (const auto& line : split(stacks.value("text", ""), '\n')) print(printable(line) + "\n");
  }
  return 0;
}

}  // namespace gpurun
