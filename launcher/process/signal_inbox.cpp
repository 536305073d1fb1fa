#include "process/signal_inbox.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/error.hpp"
#include "process/inherited_state.hpp"

namespace gpurun {
namespace {

void take_default_action(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

}  // namespace

bool is_stop_signal(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

SignalInbox::SignalInbox(EventLoop& loop) {
  sigset_t received = forwarded_signals();
  sigaddset(&received, SIGCHLD);
  // Asio's signal_set installs handlers, and does not say whether a signal came from the terminal.
  signals_.reset(signalfd(-1, &received, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw_errno("cannot receive signals");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  watch_ = loop.watch(signals_.get(), [this] { collect(); });
}

void SignalInbox::count_as_stop(int signal) {
  ++stop_count_;
  stopped_at_ = monotonic_now();
  if (!got_sigterm()) stop_signal_ = signal;
}

void SignalInbox::forget_stop() {
  stop_signal_ = 0;
  from_terminal_ = false;
}

void SignalInbox::collect() {
  signalfd_siginfo info{};
  while (read(signals_.get(), &info, sizeof info) == sizeof info) {
    const int signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD) continue;
    if (is_stop_signal(signal) && !InheritedState::get().ignored(signal)) {
      if (stop_signal_ == 0) from_terminal_ = info.ssi_code == SI_KERNEL;
      count_as_stop(signal);
    }
    if (on_signal) {
      on_signal(signal);
    } else if (signal == SIGTSTP) {
      suspend_self();
    }
  }
  // Boost.Process waits only for its own children, and gpurun also adopts orphans.
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    if (on_child) on_child(pid, status);
    if (on_other_child) on_other_child(pid, status);
  }
}

void suspend_self() { take_default_action(SIGTSTP); }
void die_of(int signal) { take_default_action(signal); }

}  // namespace gpurun
