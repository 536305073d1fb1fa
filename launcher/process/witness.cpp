#include "process/witness.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <system_error>

#include "process/crash_guard.hpp"
#include "process/inherited_state.hpp"
#include "process/spawn.hpp"

namespace gpurun {
namespace {

/// The signals are blocked, as in gpurun, so they stay pending until asked for.
[[noreturn]] void testify(int link, const Strings& command) noexcept {
  CrashGuard::disarm();
  close_all_except({link});
  set_process_title("job-witness", "watch: " + join(command, " "));
  const sigset_t watched = forwarded_signals();
  const timespec no_wait{};
  for (char question = 0; TEMP_FAILURE_RETRY(recv(link, &question, 1, 0)) > 0;) {
    sigset_t seen;
    sigemptyset(&seen);
    for (int signal = 0; (signal = sigtimedwait(&watched, nullptr, &no_wait)) > 0;) sigaddset(&seen, signal);
    send(link, &seen, sizeof seen, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

Witness Witness::start(const Strings& command) {
  try {
    auto [ours, theirs] = make_socket_pair(SOCK_SEQPACKET);
    const pid_t pid = fork();
    if (pid == 0) testify(theirs.get(), command);
    return pid < 0 ? Witness() : Witness(pid, std::move(ours));
  } catch (const std::system_error&) {
    return {};
  }
}

sigset_t Witness::take_signals() {
  constexpr int patience_ms = 250;
  sigset_t seen;
  while (link_ && recv(link_.get(), &seen, sizeof seen, MSG_DONTWAIT) > 0) {
    // An answer that came too late for its question.
  }
  const bool answered = link_ && send(link_.get(), "?", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1 &&
                        wait_readable(link_.get(), patience_ms) &&
                        recv(link_.get(), &seen, sizeof seen, 0) == sizeof seen;
  if (!answered) sigemptyset(&seen);
  return seen;
}

void Witness::dismiss() {
  // Until it is reaped the pid is still its own.
  if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) == 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  *this = {};
}

}  // namespace gpurun
