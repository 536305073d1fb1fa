#include "run/rank_registry.hpp"

#include <algorithm>
#include <csignal>

#include "base/files.hpp"
#include "diagnosis/exit_finding.hpp"
#include "model/marks.hpp"

namespace gpurun {
namespace {

constexpr std::size_t max_known_processes = 20'000;
constexpr std::size_t max_dump_lines = 200;
/// Ranks reach the same point at slightly different times, and their text and records race.
constexpr Seconds rank_skew = 2;

int signal_in_dump(std::string_view headline) {
  if (contains(headline, "Segmentation")) return SIGSEGV;
  if (contains(headline, "Bus error")) return SIGBUS;
  if (contains(headline, "Illegal")) return SIGILL;
  return contains(headline, "Floating") ? SIGFPE : SIGABRT;
}

}  // namespace

RankRegistry::RankRegistry(Detection& detection, const Launch& launch)
    : detection_(detection), launch_(launch) {}

void RankRegistry::on_record(const Event& record) {
  const pid_t pid = record.pid.value_or(0);
  // Data loaders start new workers for every epoch.
  if (processes_.size() >= max_known_processes)
    std::erase_if(processes_, [](const auto& known) { return known.second.ended.has_value(); });
  const std::string& kind = record.text;
  const Seconds now = detection_.now();
  if (kind == "hello") processes_[pid] = {.since = now};
  Process& process = processes_[pid];
  process.rank = record.rank;
  process.host = record.host;

  if (kind == "hello") on_hello(record, process);
  if (kind == "launch") {
    process.is_launcher = true;
    ++launchers_;
    reported_launch_ = {.launcher = Launcher::torchrun,
                        .nodes = to_int(record.field("nodes")).value_or(1),
                        .max_nodes = to_int(record.field("max_nodes")).value_or(1),
                        .node_rank = to_int(record.field("node_rank")),
                        .run_id = record.field("run_id"),
                        .endpoint = record.field("endpoint"),
                        .slurm_tasks = launch_.slurm_tasks};
    nodes_ = std::max(nodes_, reported_launch_->nodes);
    if (startup_.agent_since == process.since) startup_.agent_since.reset();
  }
  if (kind == "init") {
    process.called = startup_.ranks_called = true;
    process.world = to_int(record.field("world")).value_or(0);
  }
  if (kind == "met" && !startup_.ranks_met) startup_.ranks_met = now;
  if (kind == "training") startup_.trained = true;
  if (kind == "met" && !process.met) process.met = now;
  if (kind == "training" && !process.training) process.training = now;
  if (kind == "init" || kind == "left") process.left = kind == "left";
  if (kind == "met" || kind == "training") last_advance_ = process.last_advance = now;
  if (kind == "exit") process.exited_cleanly = true;
  if (kind == "exit" || kind == "exception" || kind == "dump" || kind == "spawned")
    process.is_accounted_for = true;
  if (kind == "dump" && record.field("line").starts_with("Fatal Python error"))
    process.dump = {record.field("line")};
  if (kind == "dump" && !process.dump.empty() && process.dump.size() < max_dump_lines)
    process.dump.push_back(record.field("line"));
  if (kind == "exception") {
    TextSource source = source_for("agent", pid);
    source.numbered = false;
    source.fatal = record.field("pending").empty() && (process.called || !process.is_helper);
    detection_.add_text(source, record.field("text"));
  }
  if (kind == "gone") {
    process.ended = now;
    if (last_stage_ && last_stage_->pid == pid) last_stage_->ended = now;
    if (!process.dump.empty()) report_crash(pid, process);
  }
}

void RankRegistry::on_hello(const Event& record, Process& process) {
  process.node = record.field("node");
  restarts_ = std::max(restarts_, to_int(record.field("restarts")).value_or(0));
  process.parent = to_int(record.field("parent")).value_or(0);
  process.is_in_background = !record.field("background").empty();
  process.is_nohuped = !record.field("nohup").empty();
  const auto parent = processes_.find(process.parent);
  process.is_helper = parent != processes_.end() && !parent->second.is_launcher;
  // Not when its process was made: a shell runs its last command in its own.
  const Seconds interpreter_started = std::min(
      process.since, to_double(record.field("started")).value_or(0) - (monotonic_now() - detection_.now()));
  if (parent == processes_.end() && (launch_.may_have_stages || launch_.launcher == Launcher::python)) {
    last_stage_ = {record.pid.value_or(0),
                   std::max(last_stage_ ? last_stage_->started : 0, interpreter_started)};
  }
  if (record.field("torch").empty()) return;
  if (!startup_.agent_since) startup_.agent_since = process.since;
  for (const std::string stream : {"stdout", "stderr"}) {
    const std::string path = record.field(stream);
    if (path.empty() || output_files_.size() >= max_known_processes) continue;
    const auto [known, is_new] = output_files_.try_emplace(
        path, OutputFile{source_for(path, record.pid), std::atol(record.field(stream + "_size").c_str())});
    if (!is_new && known->second.source.rank != record.rank) known->second.source = {.name = path};
  }
}

void RankRegistry::report_crash(pid_t pid, const Process& process) {
  Finding crash = finding_for_exit(-signal_in_dump(process.dump[0]), "a rank");
  crash.rank = process.rank;
  crash.host = process.host;
  crash.pid = pid;
  crash.evidence = {{"agent", 0, process.dump[0]}};
  // The innermost frame comes first. A fault in a native thread has no Python frames.
  for (const auto& line : process.dump) {
    if (crash.frame.empty()) crash.frame = user_frame_in(line);
  }
  detection_.add_finding(std::move(crash));
}

StartupEvidence RankRegistry::startup_at(Seconds time) const {
  StartupEvidence evidence = startup_;
  // A stage that had ended is not the one that failed, and says nothing of when that began.
  if (last_stage_ && last_stage_->ended.value_or(time) + rank_skew >= time)
    evidence.last_stage_started = last_stage_->started;
  return evidence;
}

std::vector<pid_t> RankRegistry::live_ranks() const {
  std::vector<pid_t> pids;
  for (const auto& [pid, process] : processes_) {
    if (process.called && !process.ended) pids.push_back(pid);
  }
  return pids;
}

Leftovers::Knowledge RankRegistry::knowledge() const {
  Leftovers::Knowledge known;
  for (const auto& [pid, process] : processes_) {
    known.torch_users.insert(pid);
    if (process.ended) continue;
    if (process.is_nohuped) known.nohuped.insert(pid);
    // One rank of several is of no use by itself.
    if (process.is_in_background) known.background[pid] = process.world <= 1;
    const auto parent = processes_.find(process.parent);
    if (process.world > 1 && parent != processes_.end() && parent->second.ended) known.doomed.insert(pid);
  }
  return known;
}

std::set<pid_t> RankRegistry::with_launchers(const std::vector<pid_t>& ranks) const {
  std::set<pid_t> pids(ranks.begin(), ranks.end());
  for (const pid_t pid : ranks) {
    const auto parent =
        processes_.contains(pid) ? processes_.find(processes_.at(pid).parent) : processes_.end();
    if (parent != processes_.end() && parent->second.is_launcher) pids.insert(parent->first);
  }
  return pids;
}

bool RankRegistry::has_other_ranks(const std::set<pid_t>& pids, Seconds since) const {
  return std::ranges::any_of(processes_, [&](const auto& known) {
    const Process& process = known.second;
    return process.called && !pids.contains(known.first) && !pids.contains(process.parent) &&
           process.ended.value_or(since) >= since;
  });
}

TextSource RankRegistry::source_for(const std::string& name, std::optional<int> pid) const {
  const auto known = processes_.find(pid.value_or(0));
  if (known == processes_.end()) return {.name = name, .pid = pid};
  return {.name = name,
          .rank = known->second.is_launcher ? std::nullopt : known->second.rank,
          .pid = pid,
          .host = known->second.host};
}

bool RankRegistry::ranks_have_left() const {
  return startup_.ranks_met && std::ranges::all_of(processes_, [](const auto& known) {
           const Process& process = known.second;
           return !process.called || process.left || process.exited_cleanly;
         });
}

bool RankRegistry::spans(int members) const {
  // While any rank lives, those of a script's earlier stages don't count.
  const bool any_lives = !live_ranks().empty();
  std::vector<const Process*> here;
  for (const auto& [pid, process] : processes_) {
    if (process.called && !(any_lives && process.ended)) here.push_back(&process);
  }
  if (here.empty() || here[0]->world != members * std::ssize(here)) return false;
  // Before they have met, more may yet come from this host, unless nothing here starts any.
  return here[0]->met || processes_.size() == 1;
}

std::vector<RankRecord> RankRegistry::timeline() const {
  std::map<int, const Process*> latest;
  for (const auto& [pid, process] : processes_) {
    if (!process.rank || process.is_launcher || (process.is_helper && !process.called)) continue;
    const Process*& known = latest[*process.rank];
    if (known == nullptr || known->since < process.since) known = &process;
  }
  std::vector<RankRecord> records;
  records.reserve(latest.size());
  for (const auto& [rank, process] : latest) {
    records.push_back({rank, process->host, process->since, process->met, process->training, process->ended,
                       process->exited_cleanly});
  }
  return records;
}

bool RankRegistry::shows_outside_ranks(pid_t first_process) const {
  if (launch_.may_be_remote()) return false;
  const auto first = processes_.find(first_process);
  const bool lone_rank = first != processes_.end() && first->second.world > 1 && processes_.size() == 1;
  return lone_rank || nodes_ > std::max(launchers_, 1);
}

void RankRegistry::add_vanished_rank(std::vector<Finding>& findings) const {
  const auto loss = std::ranges::find(findings, Role::consequence, &Finding::role);
  if (loss == findings.end() || launchers_ > 0 || launch_.starts_ranks()) return;
  const Process* first = nullptr;
  for (const auto& [pid, process] : processes_) {
    const bool vanished = process.met && process.ended && !process.left && !process.is_accounted_for &&
                          process.rank != loss->rank;
    if (vanished && *process.ended <= loss->time && (first == nullptr || process.ended < first->ended))
      first = &process;
  }
  if (first == nullptr || !first->rank) return;
  findings.push_back(
      {.cause = "process.crashed",
       .role = Role::crash,
       .summary = cat("rank ", *first->rank, " ended without a word, as after SIGKILL or os._exit"),
       .rank = first->rank,
       .host = first->host,
       .evidence = {{"agent", 0, "its connection closed before the other ranks lost theirs to it"}},
       .order = findings.back().order + 1,
       .time = first->ended.value_or(0)});
}

void RankRegistry::annotate(std::vector<Finding>& findings) const {
  for (Finding& finding : findings) {
    Seconds advanced = last_advance_ - rank_skew;
    bool from_a_rank = false;
    for (const auto& [pid, process] : processes_) {
      if (finding.pid ? finding.pid != pid : !finding.rank || finding.rank != process.rank || !process.called)
        continue;
      if (!finding.rank && !process.is_launcher && !finding.captures.contains(mark::bystander))
        finding.rank = process.rank;
      from_a_rank = from_a_rank || process.called || process.is_launcher;
      if (!process.host.empty()) finding.host = process.host;
      if (!process.node.empty()) finding.captures[mark::node] = process.node;
      if (finding.pid && finding.evidence.size() == 1 && finding.evidence[0].line == 0)
        advanced = std::max(advanced, process.last_advance);
    }
    // A script goes on after a failed training too, only to fail on the missing checkpoint.
    const bool earlier_stage =
        last_stage_ && finding.time < last_stage_->started &&
        (finding.time < last_advance_ || (finding.fatal && !from_a_rank && launchers_ == 0));
    if (finding.urgency < Urgency::overdue &&
        (earlier_stage || (finding.time < advanced && !finding.fatal))) {
      finding.survival = Survival::yes;
      finding.fatal = false;
    }
    const bool is_local = !launch_.may_be_remote() && (!launch_.may_have_stages || startup_.agent_since);
    if (is_local && (finding.host.empty() || finding.host == "localhost") &&
        !finding.captures.contains(mark::bystander))
      finding.host = host_name();
  }
}

void RankRegistry::add_victims(Diagnosis& diagnosis) const {
  if (!diagnosis.cause || !diagnosis.cause->rank || diagnosis.cause->role < Role::crash) return;
  Finding& cause = *diagnosis.cause;
  // Before they meet, or when gpurun ends them, the others may have been on their way to the same error.
  if (cause.urgency != Urgency::none || (ranks_have_agent() && !startup_.ranks_met))
    return cause.victims.clear();
  for (const auto& [pid, process] : processes_) {
    if (process.called && !process.exited_cleanly && process.rank) cause.victims.insert(*process.rank);
  }
  std::erase_if(cause.victims, [&](int rank) {
    return rank == cause.rank || cause.also_ranks.contains(rank) ||
           std::ranges::any_of(diagnosis.findings, [&](const Finding& other) {
             return other.rank == rank && other.role >= Role::exception && other.fatal;
           });
  });
}

}  // namespace gpurun
