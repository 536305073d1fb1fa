#include "run/script_launchers.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/files.hpp"
#include "launchers/corrections.hpp"
#include "process/job_ending.hpp"
#include "run/job_inspection.hpp"

namespace gpurun {
namespace {

/// Ranks in start-up have nothing to save.
constexpr Seconds restart_grace = 1;
/// The other ranks of a group can hold once they have reached init_process_group.
constexpr Seconds gathering_time = 60;

bool is_rank_launcher(const ProcessInfo& process) {
  const Launcher* const launcher = find_launcher(process.name);
  return launcher != nullptr && launcher->numbers_ranks;
}

}  // namespace

ScriptLaunchers::ScriptLaunchers(const RunContext& context, const JobSpec& spec, Job& job,
                                 AgentChannel& channel, const ChangeLog& changes,
                                 const std::unique_ptr<Watch>& watch)
    : context_(context), spec_(spec), job_(job), channel_(channel), changes_(changes), watch_(watch) {}

void ScriptLaunchers::on_hold(seen::Hold added) {
  seen::Hold& hold = holds_.emplace_back(std::move(added));
  const auto earlier = restarts_.find(hold.pid);
  if (earlier != restarts_.end() &&
      hold.spec.variable("GPURUN_ATTEMPT") != fmt::to_string(earlier->second.attempt))
    restarts_.erase(earlier);  // Another process had this pid.
  hold.spec.corrections = restarts_.contains(hold.pid) ? restarts_[hold.pid].corrections : spec_.corrections;
}

bool ScriptLaunchers::ask_to_hold(const std::set<pid_t>& launchers) {
  return std::ranges::any_of(launchers, [&](pid_t pid) { return channel_.ask_agent(pid, "hold"); });
}

std::optional<ScriptLaunchers::Siblings> ScriptLaunchers::siblings_of(const Environment& env,
                                                                      pid_t parent) const {
  const JobSpec rank{.env = env};
  const auto is_new = [&](const char* name) { return rank.variable(name) != spec_.variable(name); };
  const auto count = [&](const char* name) { return to_int(rank.variable(name)).value_or(0); };
  if (is_new("OMPI_COMM_WORLD_SIZE")) {
    const int size = count("OMPI_COMM_WORLD_SIZE");
    return Siblings{is_new("PMIX_NAMESPACE") ? rank.variable("PMIX_NAMESPACE") : fmt::to_string(parent), size,
                    count("OMPI_COMM_WORLD_LOCAL_SIZE") == size};
  }
  if (is_new("MPI_LOCALNRANKS"))
    return Siblings{fmt::to_string(parent), count("PMI_SIZE"), count("MPI_LOCALNRANKS") == count("PMI_SIZE")};
  if (!env.contains("SLURM_STEP_ID") || (!is_new("SLURM_STEP_ID") && !is_new("SLURM_JOB_ID")))
    return std::nullopt;
  return Siblings{fmt::format("{}.{}", rank.variable("SLURM_JOB_ID"), rank.variable("SLURM_STEP_ID")),
                  count("SLURM_STEP_NUM_TASKS"), count("SLURM_STEP_NUM_NODES") == 1};
}

bool ScriptLaunchers::is_one_of_a_group() const {
  return siblings_of(held().spec.env, held().parent).has_value();
}

std::set<pid_t> ScriptLaunchers::group() const {
  std::set<pid_t> pids{held().pid};
  const auto siblings = siblings_of(held().spec.env, held().parent);
  if (!siblings) return pids;
  for (const pid_t pid : watch_->state().script_launchers(false)) {
    const auto process = read_process(pid);
    const auto other = process ? siblings_of(initial_environment(pid), process->parent) : std::nullopt;
    if (other && other->name == siblings->name) pids.insert(pid);
  }
  return pids;
}

const ScriptLaunchers::Restarts* ScriptLaunchers::restarts() const {
  return restarts_.contains(held().pid) ? &restarts_.at(held().pid) : nullptr;
}

std::string ScriptLaunchers::input_obstacle(const seen::Hold& hold) const {
  std::map<int, ino_t> inputs = hold.inputs;
  if (is_one_of_a_group()) {
    if (contains(read_file(fmt::format("/proc/{}/maps", hold.pid), 16U << 20U).value_or(""), "/libmpi"))
      return "a rank that has loaded MPI can't be started twice";
    // Their own pipes are mpirun's or srun's, and their input is what that was given.
    std::erase_if(inputs, [&](const auto& input) {
      return !contains(join(hold.spec.command, " "), fmt::format("/fd/{}", input.first));
    });
    for (const ProcessInfo& process : job_.processes()) {
      struct stat input {};
      if (is_rank_launcher(process) && stat(fmt::format("/proc/{}/fd/0", process.pid).c_str(), &input) == 0 &&
          !S_ISCHR(input.st_mode))
        inputs[-process.pid] = input.st_ino;
    }
  }
  const auto is_unguarded = [&](const auto& input) { return !context_.descriptors.guards(input.second); };
  if (std::ranges::any_of(inputs, is_unguarded))
    return "the script gave the launcher a pipe, and it may have read from it";
  return {};
}

std::string ScriptLaunchers::obstacle() const {
  const auto siblings = siblings_of(held().spec.env, held().parent);
  const auto processes = job_.processes();
  // srun's tasks are not below it. Nor is a job that the script has submitted, which is none of our business.
  const bool is_ours = includes(processes, held().pid) || (siblings && runs_daemons_launcher(processes));
  if (held().spec.command.empty() || released_.contains(held().pid) || !is_ours)
    return "the script's other lines would run twice";
  if (siblings && !siblings->is_on_this_host)
    return "the script's other lines would run twice; put gpurun in front of its srun or mpirun";
  const std::set<pid_t> launchers = group();
  const Changes changes = changes_.read(launchers);
  // The cause is not known yet, so the one that excuses the most is assumed.
  Strings reasons{why_changed(changes, {.in_compiler = true}), context_.descriptors.drained(),
                  changes.drained.empty() ? "" : "the job " + changes.drained};
  for (const seen::Hold& hold : holds_) {
    if (launchers.contains(hold.pid)) reasons.push_back(input_obstacle(hold));
  }
  std::erase(reasons, "");
  return reasons.empty() ? "" : reasons[0];
}

bool ScriptLaunchers::can_take(const std::vector<Correction>& added) const {
  return std::ranges::none_of(added, [&](const Correction& correction) {
    const CorrectionKind* const kind = find_correction_kind(correction.id);
    const char* const devices = "CUDA_VISIBLE_DEVICES";
    return (correction.env.contains(devices) && held().spec.variable(devices) != spec_.variable(devices)) ||
           (kind != nullptr && kind->counts_gpus && is_one_of_a_group());
  });
}

bool ScriptLaunchers::gather() {
  const auto siblings = siblings_of(held().spec.env, held().parent);
  const Seconds deadline = monotonic_now() + gathering_time;
  std::set<pid_t> asked;
  for (std::size_t most = 0; siblings;) {
    const std::set<pid_t> launchers = group();
    const auto holding =
        std::ranges::count_if(holds_, [&](const seen::Hold& one) { return launchers.contains(one.pid); });
    if (holding == siblings->size) break;
    const bool one_has_gone = launchers.size() < std::exchange(most, launchers.size());
    if (one_has_gone || monotonic_now() > deadline || job_.status() || context_.inbox.stop_signal() != 0)
      return false;
    for (const pid_t pid : launchers) {
      const bool is_due = !asked.contains(pid) && std::ranges::count(holds_, pid, &seen::Hold::pid) == 0;
      if (is_due && channel_.ask_agent(pid, "hold")) asked.insert(pid);
    }
    context_.loop.run_until([] { return false; }, 0.02);
  }
  return true;
}

/// Not simply their descendants: a shell leaves its own children to the command that takes its place.
std::vector<ProcessInfo> ScriptLaunchers::started_by(const std::set<pid_t>& launchers) const {
  std::vector<ProcessInfo> candidates = job_.processes();
  for (const pid_t pid : launchers) {
    if (includes(candidates, pid)) continue;
    const auto below = descendants_of(pid);
    candidates.insert(candidates.end(), below.begin(), below.end());
  }
  std::erase_if(candidates, [&](const ProcessInfo& process) {
    if (launchers.contains(process.pid)) return true;
    if (launchers.contains(to_int(initial_environment(process.pid)["GPURUN_LAUNCHER"]).value_or(0)))
      return false;
    return !process.is_fork || !launchers.contains(process.parent) ||
           process_link(process.pid, "exe") != process_link(process.parent, "exe");
  });
  return candidates;
}

std::string ScriptLaunchers::clear() {
  if (!gather()) return "not all of the launcher's ranks could be started again";
  const std::set<pid_t> launchers = group();
  const JobEnding ending(context_.loop, job_, {.grace = restart_grace, .is_whole_job = false},
                         [&] { return started_by(launchers); });
  context_.loop.run_until([&] { return ending.is_done() || ending.gave_up(); });
  channel_.drain();
  return ending.is_done() ? obstacle() : "some of the launcher's processes could not be ended";
}

void ScriptLaunchers::restart(const std::vector<Correction>& added, const Budget& budget,
                              Additions additions) {
  const std::set<pid_t> launchers = group();
  for (const seen::Hold& hold : holds_) {
    if (!launchers.contains(hold.pid)) continue;
    JobSpec next = hold.spec;
    for (const Correction& correction : added) next = with_correction(next, correction, true).value_or(next);
    additions.uncorrected = restarts_.contains(hold.pid) ? restarts_[hold.pid].uncorrected : hold.spec.env;
    restarts_[hold.pid] = {additions.attempt, budget, next.corrections, additions.uncorrected};
    add_attempt(next, additions);
    channel_.answer_holder(hold.pid, spell_restart(next));
  }
  holds_.remove_if([&](const seen::Hold& hold) { return launchers.contains(hold.pid); });
}

void ScriptLaunchers::release() {
  const std::set<pid_t> launchers = group();
  released_.insert(launchers.begin(), launchers.end());
  holds_.remove_if([&](const seen::Hold& hold) {
    if (launchers.contains(hold.pid)) channel_.answer_holder(hold.pid, "");
    return launchers.contains(hold.pid);
  });
}

}  // namespace gpurun
