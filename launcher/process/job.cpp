#include "process/job.hpp"

#include <sys/wait.h>

#include <algorithm>

#include "process/inherited_state.hpp"

namespace gpurun {
namespace {

/// Time for a sender that signals one process after another to reach the witness too.
constexpr Seconds signal_hold = 0.02;

}  // namespace

Job::Job(EventLoop& loop, SignalInbox& inbox, const SpawnRequest& request, const std::string& scratch_folder)
    : loop_(loop), inbox_(inbox), keeper_(Keeper::start(request, scratch_folder)) {
  listen();
  // Not through the loop, whose other callbacks belong to objects that are still being built.
  while (pid_ < 0 && start_error_ == 0 && !keeper_lost_) {
    constexpr int patience_ms = 100;
    if (!wait_readable(keeper_.link(), patience_ms))
      inbox_.collect();  // Someone may have stopped the keeper.
    read_reports();
  }
  if (pid_ < 0 && start_error_ == 0) {
    // The keeper was killed before it could report. If it had started the job, we have adopted it.
    const auto adopted = processes();
    if (adopted.empty()) start_error_ = ECHILD;
    if (!adopted.empty()) pid_ = adopted.front().pid;
  }
  // Only now, so that it never vouches for a signal that came before the job.
  if (start_error_ == 0) witness_ = Witness::start(request.command);
}

Job::Job(EventLoop& loop, SignalInbox& inbox, pid_t pid, Keeper keeper, Witness witness)
    : loop_(loop), inbox_(inbox), keeper_(std::move(keeper)), witness_(std::move(witness)), pid_(pid) {
  listen();
  keeper_.repeat_status();
}

Job::~Job() {
  inbox_.on_signal = nullptr;
  inbox_.on_child = nullptr;
  reports_.reset();
  release();
  witness_.dismiss();
  // Not `end_child`, whose pause every job would have to wait for.
  if (waitpid(keeper_.pid(), nullptr, WNOHANG) == 0) {
    kill(keeper_.pid(), SIGKILL);
    waitpid(keeper_.pid(), nullptr, 0);
  }
}

void Job::listen() {
  reports_ = loop_.watch(keeper_.link(), [this] { read_reports(); });
  inbox_.on_signal = [this](int signal) { on_signal(signal); };
  inbox_.on_child = [this](pid_t pid, int wait_status) { on_child(pid, wait_status); };
}

void Job::read_reports() {
  using Kind = Keeper::Report::Kind;
  while (const auto report = keeper_lost_ ? std::nullopt : keeper_.receive()) {
    if (report->kind == Kind::started) pid_ = report->value;
    if (report->kind == Kind::not_started) start_error_ = report->value;
    if (report->kind == Kind::exited) status_ = report->value;
    if (report->kind == Kind::empty) empty_ = true;
    if (report->kind == Kind::lost) keeper_lost_ = true;
    if (report->kind == Kind::paused || report->kind == Kind::resumed) paused_ = report->kind == Kind::paused;
  }
  if (keeper_lost_) reports_.reset();
  suspend_with_job();
}

void Job::on_child(pid_t pid, int wait_status) {
  read_reports();
  if (!WIFSTOPPED(wait_status)) {
    if (pid == pid_ && !status_) status_ = wait_status;
  } else if (pid == keeper_.pid() || pid == witness_.pid()) {
    kill(pid, SIGCONT);
  } else if (pid == pid_) {
    paused_ = true;
    suspend_with_job();
  }
}

void Job::on_signal(int signal) {
  if (signal == SIGTSTP || signal == SIGCONT) suspend_requested_ = signal == SIGTSTP;
  if (signal == SIGCONT) paused_ = false;
  held_signals_.push_back(signal);
  if (!hold_timer_) hold_timer_ = loop_.after(signal_hold, [this] { forward_held_signals(); });
}

void Job::forward_held_signals() {
  const sigset_t witnessed = witness_.take_signals();
  inbox_.collect();  // Our own copy of what the witness has just had.
  hold_timer_.reset();
  const auto first = status_ || pid_ < 0 ? std::nullopt : read_process(pid_);
  for (const int signal : std::exchange(held_signals_, {})) {
    const bool to_group = sigismember(&witnessed, signal) == 1;
    if (to_group && is_stop_signal(signal)) group_stop_signal_ = signal;
    if (signal == SIGWINCH && on_resize && on_resize()) {
      // The job may have asked for the size before its own terminal had it.
      for (const auto& process : processes()) {
        if (process.pid == pid_ || process.group == getpgrp()) kill(process.pid, SIGWINCH);
      }
    } else if (!status_ && pid_ > 0) {
      const ProcessInfo target = first.value_or(ProcessInfo{.pid = pid_, .group = getpgrp()});
      if (is_stop_signal(signal) && InheritedState::get().ignored(signal) && !target.ignores(signal)) {
        inbox_.count_as_stop(signal);
      }
      if (!to_group || target.group != getpgrp()) forward(signal, target);
    }
  }
  suspend_with_job();
}

void Job::forward(int signal, const ProcessInfo& first) {
  const bool for_ranks =
      (signal == SIGUSR1 || signal == SIGUSR2) && (!first.catches(signal) || first_is_shielded) && find_ranks;
  for (const pid_t pid : for_ranks ? find_ranks() : std::vector{pid_}) kill(pid, signal);
}

/// The shell must see us stop when, and only if, Ctrl-Z has stopped the job.
void Job::suspend_with_job() {
  if (!paused_ || !suspend_requested_ || hold_timer_) return;
  suspend_requested_ = false;
  suspend_self();
}

bool Job::is_gone() const {
  return start_error_ != 0 || (status_ && (empty_ || (keeper_lost_ && processes().empty())));
}

std::vector<ProcessInfo> Job::processes() const {
  if (!keeper_lost_) return descendants_of(keeper_.pid());
  // The job is among our own children now, beside our helpers and any that we were started with.
  const auto own = read_process(getpid());
  std::set<pid_t> members;
  auto found = descendants_of(getpid());
  for (const auto& process : found) {
    constexpr double clock_tick = 0.01;
    const bool helper =
        process.name.starts_with("job-") || process.name == "exe" || (own && process.name == own->name);
    const bool adopted =
        process.parent == getpid() && !helper && process.started >= started_ - 2 * clock_tick;
    if (process.pid == pid_ || adopted || members.contains(process.parent)) members.insert(process.pid);
  }
  std::erase_if(found, [&](const ProcessInfo& process) { return !members.contains(process.pid); });
  return found;
}

}  // namespace gpurun
