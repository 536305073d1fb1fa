#include "run/script_launchers.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/files.hpp"
#include "launchers/launch.hpp"
#include "process/job_ending.hpp"

namespace gpurun {
namespace {

/// Ranks in start-up have nothing to save.
constexpr Seconds restart_grace = 1;
/// The other ranks of a group can hold once they have reached init_process_group.
constexpr Seconds gathering_time = 60;

bool is_rank_launcher(const ProcessInfo& process) {
  const Launcher launcher = describe_launch({.command = {process.name}}).launcher;
  return launcher == Launcher::mpirun || launcher == Launcher::srun;
}

}  // namespace

std::string why_changed(const Changes& changes, const std::string& cause) {
  if (changes.has_trained) return "training had begun";
  if (!changes.first.empty()) return "the job " + changes.first;
  if (!changes.is_watched) return "without the Python agent, gpurun can't know what the job changed";
  if (changes.was_traced && cause != "compile.unsupported")
    return "the model is compiled or traced, so gpurun can't know whether it finished a forward pass";
  return {};
}

ScriptLaunchers::ScriptLaunchers(const RunContext& context, const JobSpec& spec, Job& job,
                                 AgentChannel& channel, const ChangeLog& changes)
    : context_(context), spec_(spec), job_(job), channel_(channel), changes_(changes) {}

void ScriptLaunchers::on_record(const Event& record) {
  if (record.text == "hello") released_.erase(record.pid.value_or(0));
  if (record.text != "hold") return records_.add(record);
  // A garbled one gets its answer in turn too, since the channel is reading from it now.
  Hold& hold = holds_.emplace_back(read_hold(record).value_or(Hold{.pid = record.pid.value_or(0)}));
  const auto earlier = restarts_.find(hold.pid);
  if (earlier != restarts_.end() && hold.spec.variable("GPURUN_ATTEMPT") != cat(earlier->second.attempt))
    restarts_.erase(earlier);  // Another process had this pid.
  hold.spec.corrections = restarts_.contains(hold.pid) ? restarts_[hold.pid].corrections : spec_.corrections;
}

bool ScriptLaunchers::ask_to_hold(const std::set<pid_t>& launchers) {
  return std::ranges::any_of(launchers, [&](pid_t pid) { return channel_.ask_watcher(pid, "hold"); });
}

std::optional<ScriptLaunchers::Group> ScriptLaunchers::group_of(const Environment& env, pid_t parent) const {
  const JobSpec rank{.env = env};
  const auto is_new = [&](const char* name) { return rank.variable(name) != spec_.variable(name); };
  const auto count = [&](const char* name) { return to_int(rank.variable(name)).value_or(0); };
  if (is_new("OMPI_COMM_WORLD_SIZE")) {
    const int size = count("OMPI_COMM_WORLD_SIZE");
    return Group{is_new("PMIX_NAMESPACE") ? rank.variable("PMIX_NAMESPACE") : cat(parent), size,
                 count("OMPI_COMM_WORLD_LOCAL_SIZE") == size};
  }
  if (is_new("MPI_LOCALNRANKS"))
    return Group{cat(parent), count("PMI_SIZE"), count("MPI_LOCALNRANKS") == count("PMI_SIZE")};
  if (!env.contains("SLURM_STEP_ID") || (!is_new("SLURM_STEP_ID") && !is_new("SLURM_JOB_ID")))
    return std::nullopt;
  return Group{cat(rank.variable("SLURM_JOB_ID"), ".", rank.variable("SLURM_STEP_ID")),
               count("SLURM_STEP_NUM_TASKS"), count("SLURM_STEP_NUM_NODES") == 1};
}

bool ScriptLaunchers::is_one_of_a_group() const {
  return group_of(held().spec.env, held().parent).has_value();
}

std::set<pid_t> ScriptLaunchers::members() const {
  std::set<pid_t> pids{held().pid};
  const auto group = group_of(held().spec.env, held().parent);
  if (!group) return pids;
  for (const pid_t pid : records_.seen()) {
    const auto process = read_process(pid);
    const auto other = process ? group_of(initial_environment(pid), process->parent) : std::nullopt;
    if (other && other->name == group->name) pids.insert(pid);
  }
  return pids;
}

const ScriptLaunchers::Restarts* ScriptLaunchers::restarts() const {
  return restarts_.contains(held().pid) ? &restarts_.at(held().pid) : nullptr;
}

std::string ScriptLaunchers::input_obstacle(const Hold& hold) const {
  std::map<int, ino_t> inputs = hold.inputs;
  if (is_one_of_a_group()) {
    if (contains(read_file(cat("/proc/", hold.pid, "/maps"), 16U << 20U).value_or(""), "/libmpi"))
      return "a rank that has loaded MPI can't be started twice";
    // Their own pipes are mpirun's or srun's, and their input is what that was given.
    std::erase_if(inputs, [&](const auto& input) {
      return !contains(join(hold.spec.command, " "), cat("/fd/", input.first));
    });
    for (const ProcessInfo& process : job_.processes()) {
      struct stat input {};
      if (is_rank_launcher(process) && stat(cat("/proc/", process.pid, "/fd/0").c_str(), &input) == 0 &&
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
  const auto group = group_of(held().spec.env, held().parent);
  const auto processes = job_.processes();
  // srun's tasks are not below it. Nor is a job that the script has submitted, which is none of our business.
  const bool is_ours = std::ranges::count(processes, held().pid, &ProcessInfo::pid) > 0 ||
                       (group && std::ranges::count(processes, "srun", &ProcessInfo::name) > 0);
  if (held().spec.command.empty() || released_.contains(held().pid) || !is_ours)
    return "the script's other lines would run twice";
  if (group && !group->is_on_this_host)
    return "the script's other lines would run twice; put gpurun in front of its srun or mpirun";
  const std::set<pid_t> launchers = members();
  const Changes changes = changes_.read(launchers);
  Strings reasons{why_changed(changes, "compile.unsupported"), context_.descriptors.drained(),
                  changes.drained.empty() ? "" : "the job " + changes.drained};
  for (const Hold& hold : holds_) {
    if (launchers.contains(hold.pid)) reasons.push_back(input_obstacle(hold));
  }
  std::erase(reasons, "");
  return reasons.empty() ? "" : reasons[0];
}

bool ScriptLaunchers::can_take(const std::vector<Correction>& added) const {
  return std::ranges::none_of(added, [&](const Correction& correction) {
    const char* const devices = "CUDA_VISIBLE_DEVICES";
    return (correction.env.contains(devices) && held().spec.variable(devices) != spec_.variable(devices)) ||
           (correction.id == "fewer-ranks" && is_one_of_a_group());
  });
}

bool ScriptLaunchers::gather() {
  const auto group = group_of(held().spec.env, held().parent);
  const Seconds deadline = monotonic_now() + gathering_time;
  std::set<pid_t> asked;
  for (std::size_t most = 0; group;) {
    const std::set<pid_t> launchers = members();
    const auto holding =
        std::ranges::count_if(holds_, [&](const Hold& one) { return launchers.contains(one.pid); });
    if (holding == group->size) break;
    const bool one_has_gone = launchers.size() < std::exchange(most, launchers.size());
    if (one_has_gone || monotonic_now() > deadline || job_.status() || context_.inbox.stop_signal() != 0)
      return false;
    for (const pid_t pid : launchers) {
      const bool is_due = !asked.contains(pid) && std::ranges::count(holds_, pid, &Hold::pid) == 0;
      if (is_due && channel_.ask_watcher(pid, "hold")) asked.insert(pid);
    }
    context_.loop.run_until([] { return false; }, 0.02);
  }
  return true;
}

/// Not simply their descendants: a shell leaves its own children to the command that takes its place.
std::vector<ProcessInfo> ScriptLaunchers::started_by(const std::set<pid_t>& launchers) const {
  std::vector<ProcessInfo> candidates = job_.processes();
  for (const pid_t pid : launchers) {
    if (std::ranges::count(candidates, pid, &ProcessInfo::pid) > 0) continue;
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
  const std::set<pid_t> launchers = members();
  const JobEnding ending(context_.loop, job_, {.grace = restart_grace, .is_whole_job = false},
                         [&] { return started_by(launchers); });
  context_.loop.run_until([&] { return ending.is_done() || ending.gave_up(); });
  channel_.drain();
  return ending.is_done() ? obstacle() : "some of the launcher's processes could not be ended";
}

void ScriptLaunchers::restart(const std::vector<Correction>& added, const Budget& budget,
                              Additions additions) {
  const std::set<pid_t> launchers = members();
  for (const Hold& hold : holds_) {
    if (!launchers.contains(hold.pid)) continue;
    JobSpec next = hold.spec;
    for (const Correction& correction : added) next = with_correction(next, correction, true).value_or(next);
    additions.uncorrected = restarts_.contains(hold.pid) ? restarts_[hold.pid].uncorrected : hold.spec.env;
    restarts_[hold.pid] = {additions.attempt, budget, next.corrections, additions.uncorrected};
    add_attempt(next, additions);
    channel_.answer_holder(hold.pid, spell_restart(next));
  }
  holds_.remove_if([&](const Hold& hold) { return launchers.contains(hold.pid); });
  records_.start_afresh(launchers);
}

void ScriptLaunchers::release() {
  const std::set<pid_t> launchers = members();
  released_.insert(launchers.begin(), launchers.end());
  holds_.remove_if([&](const Hold& hold) {
    if (launchers.contains(hold.pid)) channel_.answer_holder(hold.pid, "");
    return launchers.contains(hold.pid);
  });
}

}  // namespace gpurun
