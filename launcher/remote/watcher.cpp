#include "remote/watcher.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "base/files.hpp"
#include "cluster/channel_link.hpp"
#include "detect/machine_facts.hpp"
#include "model/finding_json.hpp"
#include "process/inherited_state.hpp"
#include "process/proc.hpp"
#include "remote/protocol.hpp"
#include "sources/agent_channel.hpp"
#include "sources/agent_record.hpp"
#include "sources/xid_watch.hpp"
#include "state/job_state.hpp"

namespace gpurun {
namespace {

/// It leaves after this many beats without a process. The next one starts another watcher.
constexpr int idle_beats = 5;

Membership way_to(const HeadAddress& head) {
  Strings hosts{head.host, environment_value("SLURM_LAUNCH_NODE_IPADDR")};
  std::erase(hosts, "");
  return {.index = 1, .hosts = hosts, .ports = head.ports, .key_file = head.key_file};
}

/// Passes the agents' records on to the head, and carries out its orders. It decides nothing.
class Watcher {
 public:
  Watcher(const HeadAddress& head, Descriptor listener)
      : token_(head.token),
        agents_(loop_, std::move(listener), [this](Observation seen) { on_agent(std::move(seen)); }),
        link_(loop_, way_to(head), [this](const ChannelLink::News& news) { on_news(news); }) {}

  void run() {
    beat();
    loop_.run_until([this] {
      for (const auto& line : pack(std::exchange(outbox_, {}))) link_.send(0, line);
      return is_done_;
    });
  }

 private:
  void say(Event record) {
    if (is_welcome_) outbox_.push_back(std::move(record));
  }

  void on_agent(Observation observation) {
    const Event& record = *observation.record;
    const pid_t pid = observation.process.pid;
    observation.time = monotonic_now();
    if (record.text == "watching") samplers_[pid] = record;
    if (record.text == "gone") samplers_.erase(pid);
    if (record.text == "launch") childless_.insert(pid);
    if (record.text == "sample" || record.text == "gone") unanswered_.erase(pid);
    if (record.text == "hello" && !xids_ && XidWatch::is_possible(state_.spec.env)) {
      xids_.emplace(loop_, state_.spec.env, [this](const Finding& finding) {
        say({.text = "finding", .fields = {{"finding", spell_json(whole_json_of(finding))}}});
      });
    }
    state_.apply(observation);
    pass_on(record);
  }

  void pass_on(Event record) {
    if (record.text == "hello") {
      record.fields["age"] = std::to_string(monotonic_now() - to_double(record.field("started")).value_or(0));
      // The head can neither read these files nor start this process again.
      for (const char* local : {"stdout", "stderr", "launcher"}) record.fields.erase(local);
    }
    if (record.text == "init") record.fields["gpu_granted"] = is_gpu_in_sight() ? "1" : "0";
    say(std::move(record));
  }

  void on_news(const ChannelLink::News& news) {
    using enum ChannelLink::News::Kind;
    if (news.kind == from) return obey(split(news.text, ' '));
    is_welcome_ = false;
    outbox_.clear();
    if (news.kind == joined)
      outbox_.push_back({.text = "watcher", .host = host_name(), .fields = {{"token", token_}, {"id", id_}}});
  }

  void obey(const Strings& order) {
    const std::string verb = order.empty() ? "" : order[0];
    const std::string argument = order.size() < 2 ? "" : order[1];
    if (verb == "welcome") catch_up();
    if (verb == "ask") ask(argument);
    if (verb == "dump") dump(to_int(argument).value_or(0));
    if (verb == "end" && order.size() > 1)
      end(to_double(argument).value_or(0), {order.begin() + 2, order.end()});
    if (verb == "sync") {
      agents_.drain();
      if (xids_) xids_->drain();
      say({.text = "synced"});
    }
    if (verb == "bye") is_done_ = true;
  }

  void catch_up() {
    is_welcome_ = true;
    for (const Observation& past : state_.journal->read().value_or(std::vector<Observation>())) {
      if (past.record) pass_on(*past.record);
    }
    for (const auto& [id, process] : state_.processes) {
      if (process.is_torchrun) childless_.insert(id.pid);
    }
  }

  void ask(const std::string& request) {
    // Only this host can tell a stopped process from a busy one.
    for (const pid_t pid : unanswered_) {
      if (const auto process = read_process(pid))
        say(about(pid, "silent", {{"state", std::string(1, process->state)}}));
    }
    for (const auto& [pid, record] : samplers_) {
      if (request != "joined") unanswered_.insert(pid);
    }
    agents_.ask_agents(request);
  }

  void dump(pid_t pid) {
    const auto sampler = samplers_.find(pid);
    const auto signal =
        sampler == samplers_.end() ? std::nullopt : to_int(sampler->second.field("dump_signal"));
    if (signal) syscall(SYS_tgkill, pid, to_int(sampler->second.field("thread")).value_or(0), *signal);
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

  [[nodiscard]] bool lives(pid_t pid) const {
    const Process* const process = state_.find({.pid = pid});
    return pid > 0 && process != nullptr && !process->ended;
  }

  [[nodiscard]] Event about(pid_t pid, const std::string& name, Fields fields = {}) const {
    const Process& process = *state_.find({.pid = pid});
    return {.kind = EventKind::process,
            .text = name,
            .rank = process.rank,
            .pid = pid,
            .host = process.host,
            .fields = std::move(fields)};
  }

  void beat() {
    // Ranks without the agent never say hello, but a torchrun has children only once the nodes have met.
    std::erase_if(childless_, [&](pid_t pid) {
      const bool has_children = lives(pid) && !descendants_of(pid).empty();
      if (has_children) say(about(pid, "children"));
      return has_children || !lives(pid);
    });
    say({.text = "beat"});
    const bool is_idle = std::ranges::all_of(
        state_.processes, [](const auto& known) { return known.second.ended.has_value(); });
    idle_ = is_idle ? idle_ + 1 : 0;
    is_done_ = is_done_ || idle_ > idle_beats;
    beat_ = loop_.after(beat_interval, [this] { beat(); });
  }

  std::string token_;
  std::string id_ = random_hex(8);
  EventLoop loop_;
  JobState state_{.spec = {{"python"}, current_environment()}};
  AgentChannel agents_;
  ChannelLink link_;
  std::optional<XidWatch> xids_;
  /// The `watching` record of each process that answers requests.
  std::map<pid_t, Event> samplers_;
  std::set<pid_t> unanswered_;
  std::set<pid_t> childless_;
  std::vector<Event> outbox_;
  EventLoop::Subscription beat_;
  std::list<EventLoop::Subscription> graces_;
  int idle_ = 0;
  bool is_welcome_ = false;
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
