#include "remote/watcher.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "base/files.hpp"
#include "diagnosis/exit_finding.hpp"
#include "process/inherited_state.hpp"
#include "remote/uplink.hpp"
#include "sources/oom_counter.hpp"
#include "sources/xid_watch.hpp"

namespace gpurun {
namespace {

/// It leaves after this long without a process. The next one starts another watcher.
constexpr Seconds idle_time = 5;

Membership way_to(const HeadAddress& head) {
  Strings hosts{head.host, environment_value("SLURM_LAUNCH_NODE_IPADDR")};
  std::erase(hosts, "");
  return {.index = 1, .hosts = hosts, .ports = head.ports, .key_file = head.key_file};
}

/// Tells the head what it sees of this host, and carries out its orders. It decides nothing.
class Watcher {
 public:
  Watcher(const HeadAddress& head, Descriptor listener)
      : agents_(loop_, std::move(listener), [this](Observation seen) { on_agent(std::move(seen)); }),
        uplink_(loop_, agents_, state_,
                {.token = head.token, .way_to_head = way_to(head), .on_order = [this](const Strings& order) {
                   obey(order);
                 }}) {}

  void run() {
    leave_if_idle();
    loop_.run_until([this] { return is_done_; });
  }

 private:
  void on_agent(Observation observation) {
    if (xids_) observation = xids_->with_load(std::move(observation));
    observation.time = monotonic_now();
    state_.apply(observation);
    if (observation.record->text == "hello" && !xids_ && XidWatch::is_possible(state_.spec.env))
      xids_.emplace(
          loop_, state_.spec.env,
          XidWatch::Job{[this]() -> const JobState& { return state_; }, [this] { return live_pids(); },
                        [this](const Finding& finding) { uplink_.report(finding); }});
    if (observation.record->text == "gone") {
      const Process& process = *state_.find(observation.process);
      const auto kills =
          process.called && !process.is_accounted_for ? oom_counter_.new_kills() : std::nullopt;
      if (kills) uplink_.report(finding_for_oom_kill(*kills));
      // The head waits for no host whose processes have all gone.
      if (xids_ && !process.is_helper) xids_->drain();
      leave_if_idle();
    }
    uplink_.pass_on(observation);
  }

  void leave_if_idle() {
    idle_timer_ = loop_.after(idle_time, [this] {
      is_done_ = std::ranges::all_of(state_.processes,
                                     [](const auto& known) { return known.second.ended.has_value(); });
    });
  }

  void obey(const Strings& order) {
    if (order[0] == "end" && order.size() > 1)
      end(to_double(order[1]).value_or(0), {order.begin() + 2, order.end()});
    for (std::size_t i = 2; order[0] == "signal" && i < order.size(); ++i) {
      if (const pid_t pid = to_int(order[i]).value_or(0); lives(pid)) kill(pid, to_int(order[1]).value_or(0));
    }
    if (order[0] == "sync" && xids_) xids_->drain();
    if (order[0] == "bye") is_done_ = true;
  }

  /// The named processes or, with no names, every rank that has others.
  void end(Seconds grace, const Strings& named) {
    std::vector<pid_t> ranks;
    for (const auto& pid : named) ranks.push_back(to_int(pid).value_or(0));
    if (named.empty()) ranks = state_.tied_ranks("");
    const std::set<pid_t> targets = state_.with_their_torchruns(ranks);
    for (const pid_t pid : targets) {
      // A torchrun passes the signal on.
      if (lives(pid) && !targets.contains(state_.find({.pid = pid})->hello.parent)) kill(pid, SIGTERM);
      if (lives(pid)) kill(pid, SIGCONT);
    }
    graces_.push_back(loop_.after(grace, [this, targets, since = monotonic_now()] {
      for (const pid_t pid : targets) {
        if (lives(pid) && state_.find({.pid = pid})->since < since) kill(pid, SIGKILL);
      }
    }));
  }

  [[nodiscard]] std::vector<pid_t> live_pids() const {
    std::vector<pid_t> pids;
    for (const auto& [id, process] : state_.processes) {
      if (!process.ended) pids.push_back(id.pid);
    }
    return pids;
  }

  [[nodiscard]] bool lives(pid_t pid) const {
    const Process* const process = state_.find({.pid = pid});
    return pid > 0 && process != nullptr && !process->ended;
  }

  EventLoop loop_;
  JobState state_{.spec = {{"python"}, current_environment()}};
  AgentChannel agents_;
  Uplink uplink_;
  std::optional<XidWatch> xids_;
  OomCounter oom_counter_;
  EventLoop::Subscription idle_timer_;
  std::list<EventLoop::Subscription> graces_;
  bool is_done_ = false;
};

}  // namespace

int run_watcher() {
  const auto head = HeadAddress::read(environment_value(head_variable));
  if (!head) return 1;
  // A launcher waits until its pipes and sockets are closed, and takes that for the rank's end.
  for (const int fd : InheritedState::get().descriptors()) {
    if (fd > STDERR_FILENO) close(fd);
  }
  if (fork() != 0) return 0;
  setsid();
  if (chdir("/") != 0) return 1;
  set_process_title("job-watcher", "job-watcher");
  Descriptor listener(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  dup2(STDOUT_FILENO, STDIN_FILENO);
  Watcher(*head, std::move(listener)).run();
  return 0;
}

}  // namespace gpurun
