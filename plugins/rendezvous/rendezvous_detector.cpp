#include "rendezvous_detector.hpp"

#include <gpurun/procfs.hpp>

#include "conflicts.hpp"
#include "repairs.hpp"
#include "waits.hpp"

namespace gpurun::rendezvous {
namespace {

constexpr double note_after = 30;
constexpr long answer_seconds = 5;
constexpr double tick_interval = settling_time / 2;

int count_spawned_ranks(int parent) {
  const auto children = plugin::children_of(parent);
  return static_cast<int>(std::ranges::count_if(children, [](int pid) {
    return plugin::command_line(pid).find("resource_tracker") == std::string::npos;
  }));
}

}  // namespace

RendezvousDetector::RendezvousDetector(plugin::Host& host)
    : host_(host), deadline_(plugin::number_in(host.fact("policy.rendezvous-timeout"), -1)) {}

void RendezvousDetector::on_event(const plugin::Event& event) {
  if (event.kind == GPURUN_EVENT_TICK) return on_tick(event.time);
  if (event.kind == GPURUN_EVENT_CAUSE && host_.is_live()) {
    if (const auto finding = explain_failure(event, meetings_, host_)) host_.emit(*finding);
  }
  if (event.kind != GPURUN_EVENT_PROCESS ||
      (event.text == "sample" && !meetings_.launches.contains(event.pid)))
    return;
  if (event.text == "init_failed") count_waiting_time(event.time);
  meetings_.on_record(event);
  // Without the agent, the command line tells, though not when PyTorch has finished loading.
  const int nodes = plugin::integer_in(event.text == "job" ? host_.fact("launcher.nodes") : "", 1);
  if (nodes > 1 && !meetings_.has_agent && host_.fact("launcher.name") == "torchrun") {
    meetings_.launches.try_emplace(event.pid, Launch{event.pid, host_.fact("launcher.endpoint"), "", nodes});
  }
  if (!ticking_ && (event.text == "init" || event.text == "launch" || nodes > 1)) {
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

void RendezvousDetector::on_tick(double now) {
  count_waiting_time(now);
  const auto is_due = [&](double waited) {
    return (!noted_ && waited >= note_after) || (deadline_ > 0 && waited >= deadline_);
  };
  auto finding = find_conflict(meetings_, count_spawned_ranks);
  for (auto& [pid, launch] : meetings_.launches) {
    if (!launch.waiting) continue;
    // Ranks without the agent never say hello, but a launcher has children only once the nodes have met.
    const bool each_second =
        static_cast<long>(launch.waited) != static_cast<long>(launch.waited - tick_interval);
    if ((each_second || is_due(launch.waited)) && !plugin::children_of(pid).empty()) launch.waiting = false;
    if (each_second && launch.backend == "c10d") host_.request("sample", "absent");
    // By then a tunnel to a real store would have answered.
    const bool just_overdue =
        launch.waiting && each_second && static_cast<long>(launch.waited) == answer_seconds;
    auto stranger = just_overdue ? stranger_on_port(launch) : std::nullopt;
    if (stranger && stranger->kind == GPURUN_FINDING_PROOF) finding = std::move(stranger);
  }
  if (const std::string store = describe_local_store(meetings_); store != told_store_ && !store.empty())
    host_.request("local-store", told_store_ = store);
  if (const double waited = longest_wait(meetings_); !finding && is_due(waited)) {
    finding = describe_wait(meetings_, host_);
    const bool overdue = deadline_ > 0 && waited >= deadline_;
    finding->kind = overdue ? GPURUN_FINDING_OVERDUE : GPURUN_FINDING_NOTICE;
    if (!overdue && deadline_ < 0)
      finding->notes.emplace_back("gpurun keeps waiting; --rendezvous-timeout would end such a job");
    noted_ = true;
  }
  if (finding) host_.emit(*finding);
  ended_ = finding && finding->kind != GPURUN_FINDING_NOTICE;
  keep_ticking();
}

}  // namespace gpurun::rendezvous
