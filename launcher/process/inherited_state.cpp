#include "process/inherited_state.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/descriptor.hpp"

namespace gpurun {
namespace {

InheritedState& inherited() {
  static InheritedState state;
  return state;
}

}  // namespace

sigset_t forwarded_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP,
                           SIGCONT, SIGXCPU, SIGURG, SIGPWR, SIGVTALRM, SIGPROF, SIGIO, SIGSTKFLT}) {
    sigaddset(&signals, signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&signals, signal);
  return signals;
}

void InheritedState::capture() {
  InheritedState& state = inherited();
  // Blocking leaves the dispositions alone. With SIGPIPE and SIGXFSZ blocked, a write just fails.
  sigset_t blocked = forwarded_signals();
  for (const int signal : {SIGCHLD, SIGPIPE, SIGXFSZ}) sigaddset(&blocked, signal);
  sigprocmask(SIG_BLOCK, &blocked, &state.mask_);

  sigemptyset(&state.ignored_);
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
      sigaddset(&state.ignored_, signal);
    }
  }
  std::signal(SIGCHLD, SIG_DFL);  // While it is ignored, the kernel discards exit statuses.

  // One connection per local rank.
  getrlimit(RLIMIT_NOFILE, &state.open_files_);
  const rlimit raised{state.open_files_.rlim_max, state.open_files_.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);

  state.descriptors_ = open_descriptors();
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (!state.was_open(fd)) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

const InheritedState& InheritedState::get() { return inherited(); }

bool InheritedState::was_open(int fd) const {
  return std::ranges::find(descriptors_, fd) != descriptors_.end();
}

void InheritedState::restore() const {
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, ignored(signal) ? SIG_IGN : SIG_DFL);
  if (open_files_.rlim_max > 0) setrlimit(RLIMIT_NOFILE, &open_files_);
  unblock_signals();
}

}  // namespace gpurun
