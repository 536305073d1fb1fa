#include "hang_detector.hpp"

#include <fmt/format.h>

#include <sys/syscall.h>

#include <cmath>
#include <gpurun/procfs.hpp>

#include "ras.hpp"
#include "stalls.hpp"
#include "standstill.hpp"
#include "waits.hpp"

namespace gpurun::hang {
namespace {

constexpr double hang_note_after = 300;
constexpr double shortest_interval = 0.2;
constexpr double longest_interval = 5;
constexpr int rounds_to_inspect = 5;
/// A small job is sampled this often, and a large one less so.
constexpr double usual_interval = 1;
constexpr double ranks_a_second = 64;
/// `gpurun status` says so after this long.
constexpr double shown_stalled_after = 10;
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

void tell_rank(Rank& rank, const plugin::Event& record, double now) {
  const std::string& kind = record.text;
  if (kind == "sample") rank.take_sample(record, now);
  if (kind == "silent") rank.state = record.field("state")[0];
  if (kind == "training") rank.begin_training();
  if (kind != "dump") return;
  if (record.field("line").starts_with("Thread 0x")) rank.stack.clear();  // The main thread comes last.
  if (const auto frame = frame_in_dump(record.field("line"))) rank.stack.push_back(*frame);
}

}  // namespace

HangDetector::HangDetector(plugin::Host& host)
    : host_(host),
      hang_deadline_(deadline_in(host, "policy.hang-timeout")),
      stall_deadline_(deadline_in(host, "policy.stall-timeout")),
      silence_deadline_(deadline_in(host, "policy.silence-timeout")),
      has_progress_pattern_(!host.fact("policy.progress-pattern").empty()) {
  if (!std::isfinite(silence_deadline_) && !has_progress_pattern_) return;
  host.watch(has_progress_pattern_ ? host.fact("policy.progress-pattern") : ".");
  tick_in(sampling_interval());
}

void HangDetector::tick_in(double seconds) {
  ticking_ = true;
  tick_delay_ = seconds;
  host_.wake_after(seconds);
}

double HangDetector::sampling_interval() const {
  const double for_size =
      std::clamp(static_cast<double>(samplers_.size()) / ranks_a_second, usual_interval, longest_interval);
  return std::clamp(std::min({hang_deadline_, stall_deadline_, silence_deadline_}) / 20, shortest_interval,
                    for_size);
}

Ranks HangDetector::workers_outside_groups() const {
  std::set<int> parents;
  for (const auto& [pid, sampler] : outside_groups_.empty() ? std::map<int, Sampler>() : samplers_)
    parents.insert(sampler.parent);
  Ranks workers;
  for (const auto& [pid, rank] : outside_groups_) {
    const bool is_aside = parents.contains(pid) || samplers_.at(pid).is_in_background;
    if (rank.has_trained || stores_.contains(pid) || !is_aside) workers.emplace(pid, rank);
  }
  return workers;
}

std::optional<Ranks> HangDetector::whole_job() const {
  if (!meeting_.empty()) return std::nullopt;
  Ranks all = workers_outside_groups();
  const auto outside = std::ssize(all);
  for (const auto& [store, ranks] : jobs_) {
    if (ranks.begin()->second.world > std::ssize(ranks) + outside) return std::nullopt;
    all.insert(ranks.begin(), ranks.end());
  }
  return all;
}

std::optional<plugin::Finding> HangDetector::look(double time) const {
  const double now = clock_ + std::clamp(time - last_tick_, 0.0, tick_delay_);
  if (jobs_.empty()) {
    Ranks workers = meeting_.empty() ? workers_outside_groups() : Ranks();
    std::erase_if(workers, [&](const auto& entry) {
      return !stores_.contains(entry.first) && !seems_stuck(entry.second);
    });
    return describe_standstill(workers, now);
  }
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
    if (has_progress_pattern_) quiet_for_ = stalled_for_ = -tick_delay_;
    last_progress_ = event.text;
  }
}

void HangDetector::on_record(const plugin::Event& record) {
  const std::string& kind = record.text;
  const int pid = record.pid;
  const Rank fresh{.rank = record.rank, .host = record.host, .sampled_at = clock_, .here_since = clock_};
  if (kind == "head") is_judged_elsewhere_ = record.field("connected") == "1";
  if (kind == "job-steps") on_steps(record);
  if (kind == "hello") {
    samplers_[pid].parent = record.integer("parent");
    samplers_[pid].is_in_background = record.fields.contains("background");
  }
  if (kind == "watching") {
    samplers_[pid].thread = record.integer("thread");
    samplers_[pid].dump_signal = record.integer("dump_signal");
    if (!job_of_pid_.contains(pid)) outside_groups_.try_emplace(pid, fresh);
  }
  if (kind == "launch") outside_groups_.erase(pid);
  if (kind == "init") stores_[pid] = store_of(record);
  if (kind == "init") meeting_.insert(pid);
  if (kind == "met" || kind == "init_failed" || kind == "gone") meeting_.erase(pid);
  if (kind == "met") {
    if (job_of_pid_.contains(pid))
      on_member_record({.text = "left", .pid = pid}, std::string(job_of_pid_[pid]));
    outside_groups_.erase(pid);
    Rank& rank = jobs_[job_of_pid_[pid] = stores_[pid]][pid] = fresh;
    rank.world = record.integer("world");
    at_failure_.reset();
  }
  if (kind == "inspect") inspection_rounds_ = rounds_to_inspect;
  if (kind == "inspect" || ((kind == "met" || kind == "watching") && !ticking_)) {
    if (!ticking_) stopwatch_.lap(record.time, 0);
    if (kind == "inspect") return on_tick(record.time);
    last_tick_ = record.time;
    tick_in(sampling_interval());
  }
  if (kind == "sample" && !record.field("throttle").empty())
    throttles_[pid] = fmt::format("the GPU of {} on {} is throttled: {}", name_of(fresh), record.host,
                                  record.field("throttle"));
  if (kind == "gone" || (kind == "sample" && record.field("throttle").empty())) throttles_.erase(pid);

  if (const auto job = job_of_pid_.find(pid); job != job_of_pid_.end()) {
    on_member_record(record, std::string(job->second));
  } else if (const auto outsider = outside_groups_.find(pid); outsider != outside_groups_.end()) {
    tell_rank(outsider->second, record, clock_);
  }
  if (kind == "gone") {
    outside_groups_.erase(pid);
    samplers_.erase(pid);
    stores_.erase(pid);
  }
}

void HangDetector::on_member_record(const plugin::Event& record, const std::string& store) {
  const std::string& kind = record.text;
  Rank& rank = jobs_[store][record.pid];
  // When Gloo's or NCCL's own timeout ends a wait, only the samples from before know who was absent.
  const bool is_ending = kind == "exception" || kind == "left" || kind == "gone";
  if (is_ending && !at_failure_ && rank.group && rank.waited > 0) at_failure_ = describe_hang(jobs_[store]);
  tell_rank(rank, record, clock_);
  if (kind == "sample") slow_ranks_[store].take_sample(record);
  if (kind != "left" && kind != "gone") return;
  // It may yet get stuck on its way out.
  samplers_.try_emplace(record.pid);
  outside_groups_[record.pid] = {.rank = rank.rank,
                                 .host = rank.host,
                                 .sampled_at = clock_,
                                 .here_since = clock_,
                                 .has_trained = rank.has_trained};
  slow_ranks_[store].forget(record.pid);
  jobs_[store].erase(record.pid);
  job_of_pid_.erase(record.pid);
  if (!jobs_[store].empty()) return;
  jobs_.erase(store);
  slow_ranks_.erase(store);
}

void HangDetector::on_steps(const plugin::Event& record) {
  auto slower =
      slow_job_.take_step(record.time, std::llround(record.number("step")), record.number("step_seconds"));
  // A slow rank is the better explanation.
  if (!slower || is_judged_elsewhere_ ||
      std::ranges::any_of(slow_ranks_, [](const auto& entry) { return entry.second.has_suspect(); }))
    return;
  if (!throttles_.empty()) slower->notes = {throttles_.begin()->second};
  host_.emit(*slower);
}

void HangDetector::examine_silent_ranks(Ranks& ranks) {
  const bool matters = inspection_rounds_ > 0 || waits_unusually_long(ranks, clock_, dump_after) ||
                       stalled_for_ >= std::min(stall_deadline_, hang_note_after) / 2 ||
                       std::ranges::any_of(ranks, [&](const auto& entry) {
                         return entry.second.waited >= std::min(hang_deadline_, hang_note_after) / 2;
                       });
  for (auto& [pid, rank] : ranks) {
    ++rank.unanswered;
    if (!rank.is_silent()) continue;
    if (!plugin::is_remote(pid)) rank.state = plugin::process_status(pid).state;
    rank.forget_wait();
    rank.in_debugger = rank.state == 't';
    if (!matters || rank.in_debugger) continue;
    // Only while its Python frames stand still, and only once.
    const bool is_new = rank.condition.empty() || rank.condition == condition_of(0);
    if (is_new) rank.condition = condition_of(rank.state);
    if (is_new && rank.state != 'T' && rank.state != 0) ask_for_dump(pid);
  }
}

/// The signal goes to the agent's own thread, so no call is interrupted.
void HangDetector::ask_for_dump(int pid) {
  if (plugin::is_remote(pid)) return host_.request("dump", std::to_string(pid));
  const Sampler& sampler = samplers_[pid];
  if (sampler.dump_signal > 0) syscall(SYS_tgkill, pid, sampler.thread, sampler.dump_signal);
}

void HangDetector::count_waits(double lap) {
  double longest_of_all = 0;
  for (auto& [store, ranks] : jobs_) {
    resolve_waits(ranks);
    const bool debugged =
        std::ranges::any_of(ranks, [](const auto& entry) { return entry.second.in_debugger; });
    double longest = 0;
    for (auto& [pid, rank] : ranks) {
      rank.waited = rank.group && !debugged ? rank.waited + lap : 0;
      longest = std::max(longest, rank.waited);
    }
    longest_of_all = std::max(longest_of_all, longest);
    if (debugged) silence_ = 0;
    if (ended_) continue;
    if (longest >= hang_deadline_ + (is_judged_elsewhere_ ? head_start : 0)) {
      report(ranks, GPURUN_FINDING_OVERDUE);
    } else if (longest >= hang_note_after && !is_judged_elsewhere_ && !std::exchange(noted_, true)) {
      report(ranks, GPURUN_FINDING_NOTICE);
    }
  }
  if (longest_of_all == 0 && stalled_for_ <= 0) noted_ = false;
}

void HangDetector::count_stall(double lap) {
  const auto any_rank = [&](const auto& test) {
    return std::ranges::any_of(jobs_, [&](const auto& job) {
      return std::ranges::any_of(job.second, [&](const auto& entry) { return test(entry.second); });
    });
  };
  // A job that trains is the usual case, and may have thousands of ranks to copy.
  const bool trains = any_rank([](const Rank& rank) { return shows_progress(rank, INFINITY); });
  const std::optional<Ranks> job = trains ? std::nullopt : whole_job();
  const auto has_progress = [&](double quiet_for) {
    return !job || (job->empty() ? !has_progress_pattern_ : std::ranges::any_of(*job, [&](const auto& entry) {
      return shows_progress(entry.second, quiet_for);
    }));
  };
  quiet_for_ = has_progress(INFINITY) ? 0 : quiet_for_ + lap;
  stalled_for_ = has_progress(quiet_for_) ? 0 : stalled_for_ + lap;
  if (!job || stalled_for_ < std::min(shown_stalled_after, stall_deadline_)) {
    if (std::exchange(is_shown_stalled_, false)) host_.request("stalled", "");
    return;
  }
  const auto waiting = std::ranges::find_if(jobs_, [](const auto& entry) {
    return std::ranges::any_of(entry.second,
                               [](const auto& member) { return member.second.group.has_value(); });
  });
  plugin::Finding finding = waiting != jobs_.end() ? describe_hang(waiting->second)
                            : job->empty()         ? describe_silence(stalled_for_, last_progress_)
                                                   : describe_stall(*job, stalled_for_);
  const bool is_stuck =
      waiting != jobs_.end() || (job->empty() && !last_progress_.empty()) ||
      std::ranges::any_of(*job, [](const auto& entry) { return seems_stuck(entry.second); });
  if (is_stuck) host_.request("stalled", finding.summary);
  is_shown_stalled_ = is_shown_stalled_ || is_stuck;
  if (ended_) return;
  ended_ = stalled_for_ >= stall_deadline_ + (is_judged_elsewhere_ ? head_start : 0);
  const bool is_worth_a_note =
      is_stuck && waiting == jobs_.end() && stalled_for_ >= hang_note_after && !is_judged_elsewhere_;
  if (!ended_ && (!is_worth_a_note || std::exchange(noted_, true))) return;
  finding.kind = ended_ ? GPURUN_FINDING_OVERDUE : GPURUN_FINDING_NOTICE;
  if (!std::isfinite(stall_deadline_))
    finding.notes.emplace_back("gpurun keeps waiting; --stall-timeout would end such a job");
  host_.emit(finding);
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
  plugin::Finding finding = describe_silence(silence_deadline_, last_progress_);
  finding.kind = GPURUN_FINDING_OVERDUE;
  finding.details = describe_stacks(jobs_.empty() ? workers_outside_groups() : jobs_.begin()->second);
  host_.emit(finding);
}

void HangDetector::on_tick(double now) {
  const double lap = stopwatch_.lap(now, tick_delay_);
  clock_ += lap;
  last_tick_ = now;
  for (auto& [store, ranks] : jobs_) examine_silent_ranks(ranks);
  examine_silent_ranks(outside_groups_);
  count_waits(lap);
  count_stall(lap);
  count_silence(lap);
  for (auto& [store, watch] : slow_ranks_) {
    if (const auto slow = watch.judge(clock_); slow && !is_judged_elsewhere_) host_.emit(*slow);
  }
  if (inspection_rounds_ > 0 && --inspection_rounds_ == 0)
    host_.request("answer", spell_inspection(jobs_, workers_outside_groups()));
  const bool inspecting = inspection_rounds_ > 0;
  ticking_ = false;
  const bool samples = !jobs_.empty() || !outside_groups_.empty() || inspecting;
  if (samples) host_.request("sample", inspecting ? "stacks" : "counts");
  if (samples || has_progress_pattern_ || std::isfinite(silence_deadline_))
    tick_in(inspecting ? shortest_interval : sampling_interval());
}

}  // namespace gpurun::hang
