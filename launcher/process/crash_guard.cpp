#include "process/crash_guard.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <csignal>

#include "base/descriptor.hpp"
#include "model/run_record.hpp"
#include "process/relay.hpp"

namespace gpurun {
namespace {

constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

std::atomic<const CrashGuard*> active_guard{nullptr};
std::atomic<int> last_status{exit_status::own_error};
std::atomic<bool> falling_back{false};
std::atomic<pid_t> guarded_pid{0};

void on_crash(int signal, siginfo_t* info, void* /*context*/) {
  // A helper between fork and exec has our handlers, and must not take the job over.
  if (getpid() != guarded_pid) _exit(exit_status::signal_base + signal);
  const bool sent_from_outside = info->si_code <= 0 && info->si_pid != getpid();
  if (sent_from_outside && falling_back) return;
  if (sent_from_outside && syscall(SYS_gettid) != getpid()) {
    // This may be a relay's thread with bytes in hand, which must go on and write them.
    syscall(SYS_tgkill, getpid(), getpid(), signal);
    return;
  }
  CrashGuard::fall_back();
}

void install_crash_handlers() {
  static std::array<char, std::size_t{64} * 1024> spare_stack;  // For a stack overflow.
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_flags = 0, .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  for (const int signal : crash_signals) sigaction(signal, &action, nullptr);
}

}  // namespace

CrashGuard::CrashGuard(Strings arguments, std::vector<int> descriptors)
    : arguments_(std::move(arguments)), descriptors_(std::move(descriptors)) {
  for (const auto& argument : arguments_) argv_.push_back(argument.c_str());
  argv_.push_back(nullptr);
  active_guard = this;
  guarded_pid = getpid();
  install_crash_handlers();
}

CrashGuard::~CrashGuard() { active_guard = nullptr; }

void CrashGuard::fall_back() {
  if (falling_back.exchange(true)) {
    while (true) pause();
  }
  if (const CrashGuard* const guard = active_guard) {
    Relay::freeze_all();
    for (const int fd : guard->descriptors_) fcntl(fd, F_SETFD, 0);
    sigset_t held;  // The new image inherits the mask, and must outlive further crash signals.
    sigemptyset(&held);
    for (const int signal : crash_signals) sigaddset(&held, signal);
    sigprocmask(SIG_BLOCK, &held, nullptr);
    execv("/proc/self/exe", const_cast<char* const*>(guard->argv_.data()));
  }
  write_all(STDERR_FILENO, "gpurun: error: gpurun itself crashed\n");
  _exit(last_status);
}

void CrashGuard::remember_status(int status) { last_status = status; }

void CrashGuard::disarm() {
  for (const int signal : crash_signals) std::signal(signal, SIG_DFL);
}

}  // namespace gpurun
