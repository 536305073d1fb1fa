#include "state/job_state.hpp"

#include <algorithm>
#include <utility>

#include "base/overloaded.hpp"

namespace gpurun {
namespace {

constexpr std::size_t max_known_processes = 20'000;
constexpr std::size_t max_dump_lines = 200;
/// As the hang plugin has it.
constexpr Seconds stall_shows_after = 10;

Process& process_of(JobState& state, const Observation& observation) {
  // Data loaders start new workers for every epoch.
  if (state.processes.size() >= max_known_processes)
    std::erase_if(state.processes, [](const auto& known) { return known.second.ended.has_value(); });
  Process& process = state.processes[observation.process];
  if (std::holds_alternative<seen::Hello>(observation.what)) process = {.since = observation.time};
  if (observation.record) {
    process.number = observation.record->pid.value_or(0);
    process.rank = observation.record->rank;
    process.host = observation.record->host;
  }
  return process;
}

void on_hello(JobState& state, const ProcessId& id, Process& process, const seen::Hello& hello) {
  process.hello = hello;
  if (!hello.step_hosts.empty()) state.step_hosts = std::exchange(process.hello.step_hosts, {});
  state.restarts = std::max(state.restarts, hello.restarts);
  const Process* const parent = state.find({id.host, hello.parent});
  process.is_helper = parent != nullptr && !parent->is_torchrun;
  // From the interpreter's start, not the process's: a shell runs its last command in its own.
  if (parent == nullptr && (state.launch.may_have_stages || state.launch.is_python))
    state.last_stage = {id,
                        std::max(state.last_stage ? state.last_stage->started : 0, state.now - hello.age)};
  if (!hello.uses_torch) return;
  if (!state.agent_since) state.agent_since = state.now;
  for (const auto& [path, size] : hello.output_files) {
    if (state.output_files.size() >= max_known_processes) break;
    auto& source =
        state.output_files.try_emplace(path, JobState::OutputFile{state.source_for(path, id), size})
            .first->second.source;
    if (source.rank != process.rank) source = {.name = path};  // Several ranks share it.
  }
}

void on_launching(JobState& state, Process& process, const seen::Launching& torchrun) {
  process.is_torchrun = true;
  ++state.torchruns;
  state.reported_launch = {.launcher = torchrun_launcher(),
                           .nodes = torchrun.nodes,
                           .max_nodes = torchrun.max_nodes,
                           .node_rank = torchrun.node_rank,
                           .run_id = torchrun.run_id,
                           .endpoint = torchrun.endpoint,
                           .slurm_tasks = state.launch.slurm_tasks};
  state.most_nodes = std::max(state.most_nodes, torchrun.nodes);
  if (state.agent_since == process.since) state.agent_since.reset();
}

void on_milestone(JobState& state, const ProcessId& id, Process& process, seen::Milestone milestone) {
  using enum seen::Milestone;
  if ((milestone == met || milestone == connected) && !state.ranks_connected)
    state.ranks_connected = state.now;
  if (milestone == met_lazily) milestone = met;
  if (milestone == met && !state.ranks_met) state.ranks_met = state.now;
  if (milestone == met && !process.met) process.met = state.now;
  if (milestone == training && !std::exchange(state.has_trained, true)) state.training_since = state.now;
  if (milestone == gone) state.saves.on_gone(id, state.now);
  if (milestone == training && !process.training) process.training = state.now;
  if (milestone == met || milestone == training) state.last_advance = process.last_advance = state.now;
  if (milestone == met) state.ranks_last_met = state.now;
  if (milestone == left) process.left = true;
  if (milestone == exiting) process.exited_cleanly = true;
  if (milestone == exiting || milestone == spawned || milestone == unseen) process.is_accounted_for = true;
  if (milestone == gone) process.ended = state.now;
  if (milestone == gone && state.last_stage && state.last_stage->process == id)
    state.last_stage->ended = state.now;
}

void on_step(JobState& state, Process* process, const seen::Step& step) {
  // A printed number is only a second best.
  if (process == nullptr && state.has_counted_steps) return;
  if (process != nullptr) {
    if (!std::exchange(state.has_counted_steps, true)) state.steps = {};
    const bool is_first = !process->step && std::ranges::none_of(state.processes, [](const auto& known) {
      return known.second.step && !known.second.ended;
    });
    if (is_first) state.earlier_steps = state.steps.count.value_or(0);
    process->step = step.number;
  }
  if (!state.training_since) state.training_since = state.now - step.age;
  state.steps.add(state.now - step.age, state.earlier_steps + step.number, step.seconds);
}

void on_sample(JobState& state, Process& process, const seen::Sample& sample) {
  if (sample.step) on_step(state, &process, *sample.step);
  process.sample = {.frame = sample.frame,
                    .waits = sample.waits,
                    .is_still = sample.is_still,
                    .stands = sample.stands,
                    .gpu = sample.gpu};
  process.sampled_at = state.now;
  if (sample.stepped <= 0) return;
  constexpr double kept = 0.8;
  process.recently_stepped = process.recently_stepped * kept + sample.stepped;
  for (auto& [phase, seconds] : process.recent_phases) seconds *= kept;
  for (const auto& [phase, seconds] : sample.phases) process.recent_phases[phase] += seconds;
  process.stepped += sample.stepped;
  process.synced += sample.phases.contains("sync") ? sample.phases.at("sync") : 0;
}

void on_dump_line(Process& process, const std::string& line) {
  process.is_accounted_for = true;
  // The lines before that are stacks that gpurun asked for.
  if (line.starts_with("Fatal Python error")) {
    process.dump = {line};
  } else if (!process.dump.empty() && process.dump.size() < max_dump_lines) {
    process.dump.push_back(line);
  }
}

bool is_tied(const Process& process) {
  return process.world > 1 && !process.ended && !process.hello.is_nohuped;
}

/// Whether the ranks' world is shown to be `members` times those that are here.
bool spans(const JobState& state, int members) {
  // While any rank lives, those of a script's earlier stages don't count.
  const bool any_lives = !state.live_ranks().empty();
  std::vector<const Process*> here;
  for (const auto& [id, process] : state.processes) {
    if (id.host.empty() && process.called && !(any_lives && process.ended)) here.push_back(&process);
  }
  if (here.empty() || here[0]->world != members * std::ssize(here)) return false;
  // Before they have met, more may yet come from this host, unless nothing here starts any.
  return here[0]->met || state.processes.size() == 1;
}

}  // namespace

void JobState::apply(const Observation& observation) {
  journal->add(observation);
  now = observation.time;
  const ProcessId& id = observation.process;
  const auto process = [&]() -> Process& { return process_of(*this, observation); };
  std::visit(
      Overloaded{[&](const seen::Hello& hello) { on_hello(*this, id, process(), hello); },
                 [&](const seen::Launching& torchrun) { on_launching(*this, process(), torchrun); },
                 [&](const seen::Calling& call) {
                   Process& caller = process();
                   caller.called = ranks_called = true;
                   caller.world = call.world;
                   caller.left = false;
                 },
                 [&](seen::Milestone milestone) { on_milestone(*this, id, process(), milestone); },
                 [&](const seen::Sample& sample) { on_sample(*this, process(), sample); },
                 [&](const seen::Step& step) { on_step(*this, id.pid == 0 ? nullptr : &process(), step); },
                 [&](const seen::Stall& seen) {
                   if (stall.empty()) stalled_since = now - stall_shows_after;
                   if (!std::exchange(stall, seen.reason).empty() && stall.empty())
                     stalled_seconds += now - stalled_since;
                 },
                 [&](const seen::Saving& saving) {
                   if (saving.step) on_step(*this, &process(), *saving.step);
                   const auto step = saving.step ? earlier_steps + saving.step->number : steps.count;
                   saves.on_saving(id, saving, step, training_since.has_value(), now);
                 },
                 [&](const seen::Saved& saved) { saves.on_saved(id, saved, steps.count, now); },
                 [&](const seen::Loaded& loaded) { saves.on_loaded(loaded); },
                 [&](const seen::LoadFailed& load) {
                   saves.failed_load = {load, now};
                 },
                 [&](const seen::GpuUse& use) { process().gpus = use; },
                 [&](const seen::Exception& exception) {
                   process().is_accounted_for = true;
                   process().has_failed = !exception.is_pending;
                 },
                 [&](seen::HostSilence silence) {
                   if (silence.is_silent) silent_hosts.emplace(id.host, now);
                   if (!silence.is_silent) silent_hosts.erase(id.host);
                 },
                 [&](const seen::DumpLine& line) { on_dump_line(process(), line.text); },
                 [&](seen::InnerGaveUp) { was_retried_inside = true; },
                 [&](seen::JobStarted) { first_process = id.pid; },
                 [&](seen::Stop stop) {
                   stop_signal = stop.signal;
                   stopped_at = now;
                 },
                 [&](seen::Joined joined) { members = joined; },
                 [&](seen::MemberFailed) { member_failed_at = member_failed_at.value_or(now); },
                 [&](const Kill& kill) { kills.push_back(kill); },
                 [](const auto& /*for others*/) {}},
      observation.what);
}

const Process* JobState::find(const ProcessId& id) const {
  const auto known = processes.find(id);
  return known == processes.end() ? nullptr : &known->second;
}

bool JobState::ranks_have_left() const {
  return ranks_met && std::ranges::all_of(processes, [](const auto& known) {
           const Process& process = known.second;
           return !known.first.host.empty() || !process.called || process.left || process.exited_cleanly;
         });
}

std::vector<pid_t> JobState::live_ranks() const {
  std::vector<pid_t> pids;
  for (const auto& [id, process] : processes) {
    if (id.host.empty() && process.called && !process.ended) pids.push_back(id.pid);
  }
  return pids;
}

std::vector<pid_t> JobState::tied_ranks(const std::string& on_host) const {
  std::vector<pid_t> pids;
  for (const auto& [id, process] : processes) {
    if (id.host == on_host && is_tied(process)) pids.push_back(id.pid);
  }
  return pids;
}

std::set<std::string> JobState::hosts_with_ranks() const {
  std::set<std::string> hosts;
  for (const auto& [id, process] : processes) {
    if (!id.host.empty() && is_tied(process)) hosts.insert(id.host);
  }
  return hosts;
}

std::set<pid_t> JobState::with_their_torchruns(const std::vector<pid_t>& ranks) const {
  std::set<pid_t> pids(ranks.begin(), ranks.end());
  for (const pid_t pid : ranks) {
    const Process* const rank = find({.pid = pid});
    const Process* const parent = rank == nullptr ? nullptr : find({.pid = rank->hello.parent});
    if (parent != nullptr && parent->is_torchrun) pids.insert(rank->hello.parent);
  }
  return pids;
}

std::set<pid_t> JobState::launchers_of(const std::vector<pid_t>& pids) const {
  std::set<pid_t> launchers;
  for (const pid_t pid : pids) {
    const Process* const process = find({.pid = pid});
    if (process != nullptr && process->hello.launcher > 0 && !process->ended)
      launchers.insert(process->hello.launcher);
  }
  return launchers;
}

std::set<pid_t> JobState::script_launchers(bool only_running) const {
  std::set<pid_t> launchers;
  for (const auto& [id, process] : processes) {
    if (id.host.empty() && process.hello.launcher > 0 && !(only_running && process.ended))
      launchers.insert(process.hello.launcher);
  }
  return launchers;
}

bool JobState::is_bound_to_members() const {
  return members && !is_elastic() &&
         (members->is_declared || nodes().nodes == members->members || spans(*this, members->members));
}

std::optional<Kill> JobState::fatal_kill(int wait_status) const {
  const auto of_the_job = std::ranges::find_if(kills, [](const Kill& kill) { return kill.ranks.empty(); });
  if (of_the_job != kills.end()) return *of_the_job;

  // A job that fails this soon after its only ranks were ended has failed of that.
  constexpr Seconds longest_aftermath = 60;
  if (kills.empty() || wait_status == 0 || stop_signal != 0 || now >= kills.back().time + longest_aftermath)
    return std::nullopt;
  const Kill& kill = kills.back();
  const bool had_other_ranks = std::ranges::any_of(processes, [&](const auto& known) {
    const auto& [id, process] = known;
    const bool was_ended = id.host.empty()
                               ? kill.ranks.contains(id.pid) || kill.ranks.contains(process.hello.parent)
                               : kill.ranks.contains(process.number);
    return process.called && !was_ended && process.ended.value_or(kill.time) >= kill.time;
  });
  return had_other_ranks ? std::nullopt : std::optional(kill);
}

TextSource JobState::source_for(const std::string& name, const ProcessId& writer) const {
  TextSource source{.name = name};
  if (writer.pid > 0) source.pid = writer.pid;
  if (const Process* const process = find(writer)) {
    if (!process->is_torchrun) source.rank = process->rank;
    source.host = process->host;
  }
  return source;
}

}  // namespace gpurun
