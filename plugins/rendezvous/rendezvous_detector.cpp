#include "rendezvous_detector.hpp"

#include <gpurun/procfs.hpp>

#include "conflicts.hpp"
#include "repairs.hpp"
#include "waits.hpp"

namespace gpurun::rendezvous {
namespace {

constexpr double note_after = 30;
constexpr long answer_seconds = 10;
constexpr double tick_interval = settling_time / 2;

int count_spawned_ranks(int parent) {
  const auto children = plugin::children_of(parent);
  return static_cast<int>(std::ranges::count_if(children, [](int pid) {
    return plugin::command_line(pid).find("resource_tracker") == std::string::npos;
  }));
}

}  // namespace

RendezvousDetector::RendezvousDetector(plugin::Host& host)
    : host_(host), deadline_(plugin::number_in(host.fact("policy.rendezvous-timeout"), -1)) {
  // As argparse shows an option: `[--local_rank LOCAL_RANK]`, without the brackets if it is required.
  if (host.is_live()) host.watch(R"((?:^|[\[ ])(?P<flag>--local[-_]rank) \[?[A-Z])");
}

void RendezvousDetector::on_event(const plugin::Event& event) {
  last_look_.on_event(event, host_, [this] { return look(); });
  if (event.kind == GPURUN_EVENT_TICK) on_tick(event.time);
  if (event.kind == GPURUN_EVENT_LINE) local_rank_flag_ = event.field("flag");
  if (event.kind == GPURUN_EVENT_CAUSE && host_.is_live()) on_cause(event);
  if (event.kind == GPURUN_EVENT_PROCESS &&
      (event.text != "sample" || meetings_.launches.contains(event.pid)))
    on_record(event);
}

std::optional<plugin::Finding> RendezvousDetector::look() const {
  if (longest_wait(meetings_) < plugin::LastLook::shortest_wait) return std::nullopt;
  if (held_proofs_.empty()) return recall_wait(meetings_, host_);
  plugin::Finding conflict = held_proofs_[0];
  conflict.corrections.clear();
  return conflict;
}

void RendezvousDetector::on_cause(const plugin::Event& cause) {
  const std::string id = cause.field("cause");
  // A call that the stop interrupted has not failed.
  if (id == plugin::LastLook::stopped || (last_look_.is_stopped() && id.starts_with("hang."))) return;
  auto finding = respell_local_rank(cause, local_rank_flag_);
  if (proof_of_failure_ && (id == "rendezvous.timeout" || id == "hang.collective"))
    finding = proof_of_failure_;
  if (!finding) finding = explain_failure(cause, meetings_, copies_, host_);
  if (finding) host_.emit(*finding);
}

void RendezvousDetector::on_record(const plugin::Event& event) {
  if (event.text == "init_failed") {
    count_waiting_time(event.time);
    for (const plugin::Finding& proof : held_proofs_) {
      if (std::ranges::count(proof.pids, event.pid) > 0) proof_of_failure_ = proof;
    }
  }
  if (event.text == "shared") unshared_file_.on_shared(event, meetings_);
  if (event.text == "met") proof_of_failure_.reset();
  meetings_.on_record(event);
  if (!plugin::is_remote(event.pid)) copies_.on_record(event);
  // Without the agent, the command line tells, though not when PyTorch has finished loading.
  const int nodes = plugin::integer_in(event.text == "job" ? host_.fact("launcher.nodes") : "", 1);
  if (nodes > 1 && !meetings_.has_agent && host_.fact("launcher.name") == "torchrun") {
    meetings_.launches.try_emplace(event.pid, Launch{event.pid, host_.fact("launcher.endpoint"), "", nodes});
  }
  if (!ticking_ &&
      (event.text == "init" || event.text == "connecting" || event.text == "launch" || nodes > 1)) {
    stopwatch_.lap(event.time, 0);
    keep_ticking();
  }
}

void RendezvousDetector::keep_ticking() {
  ticking_ = !ended_ && meetings_.anyone_waits();
  if (ticking_) host_.wake_after(tick_interval);
}

void RendezvousDetector::count_waiting_time(double now) {
  const double lap = stopwatch_.lap(now, tick_interval);
  for (auto& [pid, call] : meetings_.calls) {
    if (call.state == Call::State::waiting)
      call.waited += std::clamp(now - call.record.time, 0.0, std::max(lap, 0.0));
  }
  for (auto& [pid, launch] : meetings_.launches) launch.waited += launch.waiting ? lap : 0;
}

bool RendezvousDetector::is_due(double waited) const {
  return (!noted_ && waited >= note_after) || (deadline_ > 0 && waited >= deadline_);
}

void RendezvousDetector::prove_conflicts() {
  held_proofs_.clear();
  for (plugin::Finding& proof : find_conflicts(meetings_, count_spawned_ranks)) {
    if (std::ranges::any_of(proof.pids,
                            [&](int pid) { return may_time_out_soon(meetings_.calls.at(pid)); })) {
      held_proofs_.push_back(std::move(proof));
      continue;
    }
    for (const int pid : proof.pids) meetings_.calls.at(pid).is_doomed = true;
    host_.emit(proof);
  }
}

void RendezvousDetector::watch_launch(Launch& launch) {
  // Ranks without the agent never say hello, but a launcher has children only once the nodes have met.
  const bool each_second =
      static_cast<long>(launch.waited) != static_cast<long>(launch.waited - tick_interval);
  if ((each_second || is_due(launch.waited)) && !plugin::is_remote(launch.pid) &&
      !plugin::children_of(launch.pid).empty())
    launch.waiting = false;
  if (each_second && launch.backend == "c10d" && !launch.has_one_node) host_.request("sample", "joined");
  if (!launch.waiting || !each_second || static_cast<long>(launch.waited) != answer_seconds) return;
  if (const auto stranger = stranger_on_port(launch, copies_);
      stranger && stranger->kind == GPURUN_FINDING_PROOF) {
    launch.waiting = false;
    host_.emit(*stranger);
  }
}

void RendezvousDetector::on_tick(double now) {
  count_waiting_time(now);
  prove_conflicts();
  for (auto& [pid, launch] : meetings_.launches) {
    if (launch.waiting) watch_launch(launch);
  }
  unshared_file_.on_tick(meetings_);
  if (const double waited = longest_wait(meetings_); is_due(waited)) {
    plugin::Finding finding = describe_wait(meetings_, host_);
    ended_ = deadline_ > 0 && waited >= deadline_;
    finding.kind = ended_ ? GPURUN_FINDING_OVERDUE : GPURUN_FINDING_NOTICE;
    if (deadline_ < 0)
      finding.notes.emplace_back("gpurun keeps waiting; --rendezvous-timeout would end such a job");
    noted_ = true;
    host_.emit(finding);
  }
  keep_ticking();
}

}  // namespace gpurun::rendezvous
