#include "process/leftovers.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "process/inherited_state.hpp"

namespace gpurun {
namespace {

/// How torchrun, Open MPI and MPICH mark a rank. Empty without a mark that gpurun itself lacks.
std::string launchers_mark(const std::map<std::string, std::string>& env) {
  std::string mark;
  for (const char* name : {"TORCHELASTIC_RUN_ID", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}) {
    if (env.contains(name) && env.at(name) != environment_value(name)) mark += env.at(name) + " ";
  }
  return mark;
}

bool has_own_log(pid_t pid, const std::string& job_output) {
  std::error_code gone;
  return process_link(pid, "fd/1") != job_output &&
         std::filesystem::is_regular_file(fmt::format("/proc/{}/fd/1", pid), gone);
}

}  // namespace

Leftovers::Leftovers(Knowledge known, std::string job_output)
    : known_(std::move(known)), job_output_(std::move(job_output)), sessions_to_end_{getsid(0)} {}

/// What a rank starts inherits the launcher's mark. It also gets GPURUN_RANK, from the rank's agent.
bool Leftovers::is_launchers_rank(const ProcessInfo& process, const ProcessInfo* parent) const {
  const auto env = initial_environment(process.pid);
  const std::string mark = launchers_mark(env);
  if (mark.empty() || process.is_fork || env.contains("GPURUN_RANK")) return false;
  if (parent != nullptr) return mark != launchers_mark(initial_environment(parent->pid));
  return known_.torch_users.contains(process.pid) || !process.ignores(SIGHUP) ||
         InheritedState::get().ignored(SIGHUP);
}

/// Also where that rank has gone.
bool Leftovers::is_in_a_ranks_session(const ProcessInfo& process) const {
  const auto env = initial_environment(process.pid);
  // One that is on its way out has no variables any more.
  if (env.empty()) return known_.torch_users.contains(process.session);
  if (process.session == process.pid || launchers_mark(env).empty()) return false;
  if (env.contains("GPURUN_RANK")) return env.at("GPURUN_RANK") == fmt::to_string(process.session);
  return known_.torch_users.empty() || known_.torch_users.contains(process.session);
}

bool Leftovers::is_detached(const ProcessInfo& process) const {
  if (process.ignores(SIGHUP) || known_.nohuped.contains(process.pid)) {
    // Under `nohup gpurun` every process ignores it, and only its own output shows a purpose.
    if (!InheritedState::get().ignored(SIGHUP) || process_link(process.pid, "fd/1") != job_output_)
      return true;
  }
  if (!sessions_to_end_.contains(process.session) && !is_in_a_ranks_session(process)) return true;
  if (known_.spares_background && !InheritedState::get().ignored(SIGQUIT) &&
      has_own_log(process.pid, job_output_)) {
    const auto known = known_.background.find(process.pid);
    if (known == known_.background.end() ? process.ignores(SIGQUIT) : known->second) return true;
  }
  // As a shell starts its background jobs, which Ctrl-C passes by.
  const bool is_key = known_.stop_signal == SIGINT || known_.stop_signal == SIGQUIT;
  return is_key && process.ignores(known_.stop_signal) && process.session == getsid(0);
}

std::vector<ProcessInfo> Leftovers::to_end(const std::vector<ProcessInfo>& processes) {
  if (known_.spares_nothing) return processes;
  for (auto process = processes.rbegin(); process != processes.rend(); ++process) {
    if (known_.doomed.contains(process->pid)) known_.doomed.insert(process->parent);
  }
  std::map<pid_t, const ProcessInfo*> by_pid;
  std::vector<ProcessInfo> ended;
  spared_.clear();
  for (const ProcessInfo& process : processes) {
    by_pid[process.pid] = &process;
    const ProcessInfo* const parent = by_pid.contains(process.parent) ? by_pid[process.parent] : nullptr;
    const bool was_spared = ever_spared_.contains({process.pid, process.started}) ||
                            (parent != nullptr && ever_spared_.contains({parent->pid, parent->started}));
    if (known_.doomed.contains(process.pid) || (!was_spared && is_launchers_rank(process, parent))) {
      known_.doomed.insert(process.pid);
      sessions_to_end_.insert(process.session);
      ended.push_back(process);
    } else if (was_spared || is_detached(process)) {
      ever_spared_.emplace(process.pid, process.started);
      spared_.push_back(process);
    } else {
      ended.push_back(process);
    }
  }
  return ended;
}

}  // namespace gpurun
