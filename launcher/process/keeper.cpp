#include "process/keeper.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/duration.hpp"
#include "base/error.hpp"
#include "process/crash_guard.hpp"
#include "process/proc.hpp"
#include "process/scratch_folder.hpp"

namespace gpurun {
namespace {

using Kind = Keeper::Report::Kind;
constexpr char release_order = 'r';
constexpr char repeat_order = '?';

/// The keeper's own side.
class KeeperProcess {
 public:
  explicit KeeperProcess(int link) : link_(link) {}

  [[noreturn]] void run(const SpawnRequest& request, const std::string& scratch_folder) {
    CrashGuard::disarm();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "job-keeper");  // A gpurun in the job looks for it at once.
    const Spawned job = spawn(request);
    job_ = job.pid;
    // Out of the job's group, so that SIGKILL to the group leaves someone to end the ranks.
    setsid();
    close_all_except({link_});
    report(job.error == 0 ? Kind::started : Kind::not_started, job.error == 0 ? job.pid : job.error);
    if (job.error != 0) _exit(0);
    set_process_title("job-keeper", "job-keeper");
    if (!serve_until_released()) {
      end_descendants();
      remove_scratch_folder(scratch_folder);
    }
    _exit(0);
  }

 private:
  void report(Kind kind, int value = 0) const {
    const Keeper::Report message{kind, value};
    send(link_, &message, sizeof message, MSG_NOSIGNAL);
  }

  bool serve_until_released() {
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    const Descriptor children(signalfd(-1, &child_signal, SFD_NONBLOCK));
    while (true) {
      reap();
      std::array<pollfd, 2> watched{{{link_, POLLIN, 0}, {children.get(), POLLIN, 0}}};
      poll(watched.data(), watched.size(), children ? -1 : 100);
      signalfd_siginfo ignored{};
      while (read(children.get(), &ignored, sizeof ignored) > 0) {
      }
      if (watched[0].revents == 0) continue;
      char order = 0;
      if (TEMP_FAILURE_RETRY(recv(link_, &order, 1, 0)) <= 0) {
        // Reports that gpurun never read turn its close into a reset, which hides a queued order.
        if (recv(link_, &order, 1, MSG_DONTWAIT) <= 0) return false;
      }
      if (order == release_order) return true;
      if (status_) report(Kind::exited, *status_);
    }
  }

  /// Returns whether any child is left.
  bool reap() {
    while (true) {
      // Look, report, then reap: if we are killed in between, gpurun inherits the status.
      siginfo_t child{};
      if (waitid(P_ALL, 0, &child, WEXITED | WSTOPPED | WCONTINUED | WNOHANG | WNOWAIT) != 0) break;
      if (child.si_pid == 0) return true;
      if (child.si_pid == job_ && !status_) report_change(child);
      const bool ended =
          child.si_code == CLD_EXITED || child.si_code == CLD_KILLED || child.si_code == CLD_DUMPED;
      waitid(P_PID, static_cast<id_t>(child.si_pid), &child,
             (ended ? WEXITED : WSTOPPED | WCONTINUED) | WNOHANG);
    }
    if (!std::exchange(reported_empty_, true)) report(Kind::empty);
    return false;
  }

  void report_change(const siginfo_t& job) {
    if (job.si_code == CLD_STOPPED || job.si_code == CLD_TRAPPED) return report(Kind::paused);
    if (job.si_code == CLD_CONTINUED) return report(Kind::resumed);
    status_ = job.si_code == CLD_EXITED ? W_EXITCODE(job.si_status, 0) : W_EXITCODE(0, job.si_status);
    report(Kind::exited, *status_);
  }

  void end_descendants() {
    // srun and mpirun need SIGTERM, and a moment, to cancel their remote tasks.
    constexpr Seconds notice = 0.5;
    constexpr Seconds give_up = 60;
    const Seconds start = monotonic_now();
    for (const auto& process : descendants_of(getpid())) kill(process.pid, SIGTERM);
    while (reap() && monotonic_now() < start + give_up) {
      if (monotonic_now() > start + notice) {
        for (const auto& process : descendants_of(getpid())) kill(process.pid, SIGKILL);
      }
      poll(nullptr, 0, 10);
    }
  }

  int link_;
  pid_t job_ = -1;
  std::optional<int> status_;
  bool reported_empty_ = false;
};

}  // namespace

Keeper Keeper::start(const SpawnRequest& job, const std::string& scratch_folder) {
  auto [ours, theirs] = make_socket_pair(SOCK_SEQPACKET);
  // Boost.Process can only start another program, which would add its loading time to every job.
  const pid_t pid = fork_to_spawn();
  if (pid < 0) throw_errno("cannot start a process");
  if (pid == 0) {
    try {
      KeeperProcess(theirs.get()).run(job, scratch_folder);
    } catch (...) {
      _exit(1);  // Unwinding would go on into this process's copy of gpurun's own stack.
    }
  }
  return {pid, std::move(ours)};
}

std::optional<Keeper::Report> Keeper::receive() {
  Report report{Kind::lost};
  if (recv(link_.get(), &report, sizeof report, MSG_DONTWAIT) < 0 && (errno == EAGAIN || errno == EINTR)) {
    return std::nullopt;
  }
  return report;
}

void Keeper::repeat_status() { send(link_.get(), &repeat_order, 1, MSG_NOSIGNAL); }
void Keeper::release() { send(link_.get(), &release_order, 1, MSG_NOSIGNAL); }

pid_t enclosing_gpurun() {
  for (auto process = read_process(getppid()); process; process = read_process(process->parent)) {
    if (process->name == "job-keeper") return process->parent;
  }
  return 0;
}

}  // namespace gpurun
