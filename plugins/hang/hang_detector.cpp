#include "hang_detector.hpp"

#include <fmt/format.h>

#include <sys/syscall.h>

#include <cmath>
#include <gpurun/procfs.hpp>

#include "ras.hpp"
#include "standstill.hpp"
#include "waits.hpp"

namespace gpurun::hang {
namespace {

constexpr double hang_note_after = 300;
constexpr double shortest_interval = 0.2;
constexpr double longest_interval = 5;
constexpr int rounds_to_inspect = 5;
/// A young job is sampled more often, so that a stop finds fresh samples.
constexpr double early_interval = 1;
constexpr double samples_in_a_lifetime = 30;
/// An unusual wait of this length is worth asking a silent rank for its stack.
constexpr double dump_after = 10;

/// The gpurun that sees every host gets this long to give the better verdict.
constexpr double head_start = 15;

double deadline_in(plugin::Host& host, const std::string& key) {
  return plugin::number_in(host.fact(key), INFINITY);
}

std::string condition_of(char state) {
  if (state == 'T') return "stopped by a signal";
  if (state == 0) return "not answering, and neither is its host";
  if (state == 'D') return "in disk sleep, inside the kernel";
  return "not answering: it holds the GIL in native code";
}

/// Equal for the ranks of one job. Independent jobs on several hosts may well use the same port.
std::string store_of(const plugin::Event& init) {
  const int world = init.integer("world");
  const bool has_one_host =
      plugin::is_loopback(init.field("address")) || world == 1 || init.integer("local_world") == world;
  return fmt::format("{} {}{}", has_one_host ? init.host : init.field("address"), init.field("port"),
                     init.field("file"));
}

/// faulthandler's `  File "train.py", line 13 in main`
std::optional<std::string> frame_in_dump(const std::string& line) {
  const auto end = line.find("\", line ");
  if (!line.starts_with("  File \"") || end == std::string::npos ||
      line.find("_gpurun_agent") != std::string::npos)
    return std::nullopt;
  return fmt::format("{}:{}", line.substr(8, end - 8), line.substr(end + 8));
}

}  // namespace

HangDetector::HangDetector(plugin::Host& host)
    : host_(host),
      hang_deadline_(deadline_in(host, "policy.hang-timeout")),
      silence_deadline_(deadline_in(host, "policy.silence-timeout")),
      interval_(
          std::clamp(std::min(hang_deadline_, silence_deadline_) / 20, shortest_interval, longest_interval)) {
  if (!std::isfinite(silence_deadline_)) return;
  const std::string pattern = host.fact("policy.progress-pattern");
  host.watch(pattern.empty() ? "." : pattern);
  tick_in(interval_);
}

void HangDetector::tick_in(double seconds) {
  ticking_ = true;
  tick_delay_ = seconds;
  host_.wake_after(seconds);
}

double HangDetector::sampling_interval() const {
  return std::min(interval_, std::max(early_interval, (clock_ - met_at_) / samples_in_a_lifetime));
}

std::optional<plugin::Finding> HangDetector::look(double time) const {
  const double now = clock_ + std::clamp(time - last_tick_, 0.0, tick_delay_);
  if (jobs_.empty()) return describe_standstill(departed_, now);
  std::optional<plugin::Finding> note;
  for (const auto& [store, ranks] : jobs_) {
    auto seen = describe_standstill(ranks, now);
    if (seen && seen->cause != plugin::LastLook::stopped) return seen;
    if (seen) note = std::move(seen);
  }
  return note;
}

void HangDetector::on_event(const plugin::Event& event) {
  last_look_.on_event(event, host_, [&] { return look(event.time); });
  if (event.kind == GPURUN_EVENT_TICK) on_tick(event.time);
  if (event.kind == GPURUN_EVENT_PROCESS) on_record(event);
  if (event.kind == GPURUN_EVENT_CAUSE && event.field("cause") == "hang.collective" && at_failure_)
    host_.emit(*at_failure_);
  if (event.kind == GPURUN_EVENT_LINE) {
    silence_ = -tick_delay_;  // The next lap began before this line.
    last_progress_ = event.text;
  }
}

void HangDetector::on_record(const plugin::Event& record) {
  const std::string& kind = record.text;
  if (kind == "head") is_judged_elsewhere_ = record.field("connected") == "1";
  if (kind == "watching") samplers_[record.pid] = record;
  if (kind == "init") stores_[record.pid] = store_of(record);
  if (kind == "met") {
    jobs_[job_of_pid_[record.pid] = stores_[record.pid]][record.pid] = {.rank = record.rank,
                                                                        .world = record.integer("world"),
                                                                        .host = record.host,
                                                                        .sampled_at = clock_,
                                                                        .here_since = clock_};
    met_at_ = clock_;
    at_failure_.reset();
    if (ticking_ && tick_delay_ > early_interval) host_.wake_after(early_interval);
  }
  if (kind == "init" || kind == "gone") departed_.erase(record.pid);
  if (kind == "sample" && departed_.contains(record.pid)) departed_[record.pid].take_sample(record, clock_);
  if (kind == "inspect") inspection_rounds_ = rounds_to_inspect;
  if (kind == "inspect" || (kind == "met" && !ticking_)) {
    if (!ticking_) stopwatch_.lap(record.time, 0);
    if (kind == "inspect") return on_tick(record.time);
    last_tick_ = record.time;
    tick_in(sampling_interval());
  }

  if (const auto job = job_of_pid_.find(record.pid); job != job_of_pid_.end()) {
    Rank& rank = jobs_[job->second][record.pid];
    // When Gloo's or NCCL's own timeout ends a wait, only the samples from before know who was absent.
    const bool is_ending = kind == "exception" || kind == "left" || kind == "gone";
    if (is_ending && !at_failure_ && rank.group && rank.waited > 0)
      at_failure_ = describe_hang(jobs_[job->second]);
    if (kind == "sample") rank.take_sample(record, clock_);
    if (kind == "silent") rank.remote_state = record.field("state")[0];
    if (kind == "training") rank.begin_training();
    if (kind == "left")
      departed_[record.pid] = {
          .rank = rank.rank, .host = rank.host, .sampled_at = clock_, .here_since = clock_};
    if (kind == "dump" && record.field("line").starts_with("Thread 0x"))
      rank.stack.clear();  // The main thread comes last.
    if (const auto frame = kind == "dump" ? frame_in_dump(record.field("line")) : std::nullopt)
      rank.stack.push_back(*frame);
    if (kind == "left" || kind == "gone") {
      jobs_[job->second].erase(record.pid);
      if (jobs_[job->second].empty()) jobs_.erase(job->second);
      job_of_pid_.erase(job);
    }
  } else if (kind == "sample" && inspection_rounds_ > 0 && stores_.contains(record.pid)) {
    Rank& rank = outside_groups_[record.pid];
    rank.take_sample(record, clock_);
    rank.rank = record.rank;
    rank.host = record.host;
    rank.condition = "in no process group";
  }
  if (kind == "gone") {
    samplers_.erase(record.pid);
    stores_.erase(record.pid);
  }
}

void HangDetector::examine_silent_ranks() {
  for (auto& [store, ranks] : jobs_) {
    const bool matters = inspection_rounds_ > 0 || waits_unusually_long(ranks, clock_, dump_after) ||
                         std::ranges::any_of(ranks, [&](const auto& entry) {
                           return entry.second.waited >= std::min(hang_deadline_, hang_note_after) / 2;
                         });
    for (auto& [pid, rank] : ranks) {
      ++rank.unanswered;
      if (!rank.is_silent()) continue;
      const char state = plugin::is_remote(pid) ? rank.remote_state : plugin::process_status(pid).state;
      rank.forget_wait();
      rank.in_debugger = state == 't';
      if (!matters || rank.in_debugger) continue;
      // Only while its Python frames stand still, and only once.
      const bool is_new = rank.condition.empty() || rank.condition == condition_of(0);
      if (is_new) rank.condition = condition_of(state);
      if (is_new && state != 'T' && state != 0) ask_for_dump(pid);
    }
  }
}

/// The signal goes to the agent's own thread, so no call is interrupted.
void HangDetector::ask_for_dump(int pid) {
  if (plugin::is_remote(pid)) return host_.request("dump", std::to_string(pid));
  const plugin::Event& sampler = samplers_[pid];
  if (sampler.integer("dump_signal") > 0)
    syscall(SYS_tgkill, pid, sampler.integer("thread"), sampler.integer("dump_signal"));
}

void HangDetector::count_waits(double lap) {
  for (auto& [store, ranks] : jobs_) {
    resolve_waits(ranks);
    const bool debugged =
        std::ranges::any_of(ranks, [](const auto& entry) { return entry.second.in_debugger; });
    double longest = 0;
    for (auto& [pid, rank] : ranks) {
      rank.waited = rank.group && !debugged ? rank.waited + lap : 0;
      longest = std::max(longest, rank.waited);
    }
    if (debugged) silence_ = 0;
    if (ended_) continue;
    if (longest >= hang_deadline_ + (is_judged_elsewhere_ ? head_start : 0)) {
      report(ranks, GPURUN_FINDING_OVERDUE);
    } else if (longest >= hang_note_after && !is_judged_elsewhere_ && !std::exchange(noted_, true)) {
      report(ranks, GPURUN_FINDING_NOTICE);
    }
  }
}

void HangDetector::report(const Ranks& job, unsigned kind) {
  plugin::Finding finding = describe_hang(job);
  finding.kind = kind;
  ended_ = kind == GPURUN_FINDING_OVERDUE;
  if (!ended_) {
    finding.notes.emplace_back("this is healthy if that rank has long work of its own; gpurun keeps waiting");
    if (!std::isfinite(hang_deadline_))
      finding.advice.emplace_back(
          "--hang-timeout would end such a job; `gpurun stacks` shows the ranks at any time");
  }
  std::vector<int> pids;
  for (const auto& [pid, rank] : job) {
    if (!plugin::is_remote(pid)) pids.push_back(pid);
  }
  add_ras_report(query_ras(host_.fact("env.NCCL_RAS_ADDR"), pids), finding);
  host_.emit(finding);
}

void HangDetector::count_silence(double lap) {
  silence_ += lap;
  if (silence_ < silence_deadline_ || std::exchange(ended_, true)) return;
  host_.emit(
      {.kind = GPURUN_FINDING_OVERDUE,
       .cause = "hang.collective",
       .summary = fmt::format("the job printed no progress line for {}s",
                              std::to_string(std::lround(silence_deadline_))),
       .evidence = {last_progress_.empty() ? "it never printed one" : "the last was: " + last_progress_},
       .details = jobs_.empty() ? plugin::Strings() : describe_stacks(jobs_.begin()->second),
       .advice = {"silence alone does not show who waits for whom; if the job was healthy, raise "
                  "--silence-timeout"}});
}

void HangDetector::on_tick(double now) {
  const double lap = stopwatch_.lap(now, tick_delay_);
  clock_ += lap;
  last_tick_ = now;
  examine_silent_ranks();
  count_waits(lap);
  count_silence(lap);
  if (inspection_rounds_ > 0 && --inspection_rounds_ == 0)
    host_.request("answer", spell_inspection(jobs_, std::exchange(outside_groups_, {})));
  const bool inspecting = inspection_rounds_ > 0;
  ticking_ = false;
  const bool samples = !jobs_.empty() || !departed_.empty() || inspecting;
  if (samples) host_.request("sample", inspecting ? "stacks" : "counts");
  if (samples || std::isfinite(silence_deadline_))
    tick_in(inspecting ? shortest_interval : sampling_interval());
}

}  // namespace gpurun::hang
