#include "run/hook_runner.hpp"

#include <sys/syscall.h>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "config/options.hpp"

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
  console_.warn(fmt::format("the hook at {} {}", name, what));
}

void HookRunner::start(const Strings& command, const Origin& origin, const std::string& report,
                       const Fields& variables) {
  if (command.empty()) return;
  Environment env = current_environment();
  for (const auto& [name, value] : variables) env[name] = value;
  // A file in memory, so that a hook that never reads it blocks nobody.
  const Descriptor input(create_memory_file());
  write_all(input.get(), report);
  lseek(input.get(), 0, SEEK_SET);
  const std::string name = origin.to_string();
  try {
    running_.push_back(
        {name, command[0],
         Keeper::start({.command = command,
                        .env = env,
                        .kinship = Kinship::hook,
                        .descriptors = {{input.get(), STDIN_FILENO}, {STDERR_FILENO, STDOUT_FILENO}}},
                       "")});
  } catch (const std::system_error& error) {
    return warn(name, fmt::format("could not run {}: {}", command[0], error.what()));
  }
  const auto hook = std::prev(running_.end());
  hook->reports = loop_.watch(hook->keeper.link(), [this, hook] { read_reports(hook); });
  hook->deadline = loop_.after(hook_time_limit, [this, hook] {
    warn(hook->name, fmt::format("was ended after {}", format_duration(hook_time_limit)));
    running_.erase(hook);
  });
}

void HookRunner::read_reports(std::list<Hook>::iterator hook) {
  using Kind = Keeper::Report::Kind;
  while (const auto report = hook->keeper.receive()) {
    if (report->kind == Kind::not_started)
      warn(hook->name,
           fmt::format("could not run {}: {}", hook->program, why_cannot_run(hook->program, report->value)));
    if (report->kind == Kind::exited && report->value != 0)
      warn(hook->name, fmt::format("exited with status {}", shell_status(report->value)));
    if (report->kind == Kind::not_started || report->kind == Kind::exited || report->kind == Kind::lost) {
      hook->keeper.release();
      running_.erase(hook);
      return;
    }
  }
}

}  // namespace gpurun
