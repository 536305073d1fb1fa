#include "run/hook_runner.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "policy/options.hpp"

namespace gpurun {
namespace {

constexpr Seconds hook_time_limit = 30;

/// An old glibc lacks the wrapper for memfd_create.
int create_memory_file() {
  constexpr unsigned close_on_exec = 1;
  return static_cast<int>(syscall(SYS_memfd_create, "report", close_on_exec));
}

}  // namespace

void HookRunner::warn(const std::string& name, const std::string& what) {
  console_.say(console_.style().line("warning", cat("the hook at ", name, " ", what)));
}

void HookRunner::start(const PolicyEntry& entry, const std::string& report) {
  if (entry.run.empty()) return;
  // A file in memory, so that a hook that never reads it blocks nobody.
  const Descriptor input(create_memory_file());
  write_all(input.get(), report);
  lseek(input.get(), 0, SEEK_SET);
  Strings command = entry.run;
  if (const std::string beside_policy = resolve_path(command[0], entry.origin);
      contains(command[0], "/") && path_exists(beside_policy)) {
    command[0] = beside_policy;
  }
  const Spawned hook = spawn({.command = command,
                              .env = current_environment(),
                              .kinship = Kinship::hook,
                              .descriptors = {{input.get(), STDIN_FILENO}, {STDERR_FILENO, STDOUT_FILENO}}});
  const std::string name = entry.origin.to_string();
  if (hook.error != 0) return warn(name, cat("could not run ", command[0], ": ", errno_text(hook.error)));
  running_.push_back({hook.pid, name, loop_.after(hook_time_limit, [this, name, pid = hook.pid] {
                        kill(-pid, SIGKILL);
                        warn(name, cat("was ended after ", format_duration(hook_time_limit)));
                        running_.remove_if([&](const Hook& known) { return known.pid == pid; });
                      })});
}

void HookRunner::on_child(pid_t pid, int wait_status) {
  running_.remove_if([&](const Hook& hook) {
    if (hook.pid != pid || WIFSTOPPED(wait_status)) return false;
    if (wait_status != 0) warn(hook.name, cat("exited with status ", shell_status(wait_status)));
    return true;
  });
}

void HookRunner::cancel() {
  for (const Hook& hook : std::exchange(running_, {})) kill(-hook.pid, SIGKILL);
}

}  // namespace gpurun
