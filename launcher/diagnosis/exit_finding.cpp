#include "diagnosis/exit_finding.hpp"

#include <array>
#include <csignal>

#include "base/text.hpp"
#include "model/causes.hpp"
#include "model/run_record.hpp"

namespace gpurun {

std::string signal_name(int signal) {
  constexpr std::array names{"HUP",  "INT",  "QUIT", "ILL",  "TRAP", "ABRT", "BUS",    "FPE",  "KILL",
                             "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT",
                             "STOP", "TSTP", "TTIN", "TTOU", "URG",  "XCPU", "XFSZ"};
  const auto index = static_cast<std::size_t>(signal - 1);
  return index < names.size() ? fmt::format("SIG{}", names[index]) : fmt::format("signal {}", signal);
}

Finding finding_for_exit(int code, const std::string& who) {
  const Reporter reporter{.is_unnamed = who == some_rank};
  if (code >= 0) {
    return {.cause = "unknown",
            .role = Role::outcome,
            .summary = fmt::format("{} exited with status {} and no known error", who, code),
            .reporter = reporter};
  }
  const int signal = -code;
  const std::string name = signal_name(signal);
  Finding finding{.cause = "process.crashed",
                  .role = Role::crash,
                  .summary = fmt::format("{} died of {}", who, name),
                  .reporter = reporter};
  finding.captures["signal"] = name;
  if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT || signal == SIGUSR1 ||
      signal == SIGUSR2 || signal == SIGXCPU) {
    finding.cause = "scheduler.stopped";
    finding.role = Role::stop;
    finding.summary = fmt::format("{} was stopped by {} from outside", who, name);
  } else if (signal == SIGKILL) {
    finding.advice = {"see `dmesg` and the scheduler's accounting (sacct) for who sent SIGKILL"};
  } else if (signal == SIGILL) {
    finding.advice = {"a library uses instructions that this CPU lacks: install a build for this CPU"};
  } else {
    if (signal == SIGABRT) finding.role = Role::abort;
    finding.advice = {"native code failed: check that compiled extensions were built for this PyTorch"};
  }
  return finding;
}

Finding finding_for_scheduler(const std::string& state, int status) {
  if (state == "FAILED") {
    const int signal = status - exit_status::signal_base;
    const bool died = signal == SIGKILL || signal == SIGSEGV || signal == SIGTERM || signal == SIGINT;
    Finding exit = finding_for_exit(died ? -signal : status, "the job");
    if (status == 0) exit.summary = "the job failed, and no known error says why";
    return exit;
  }
  Finding finding{
      .cause = "scheduler.stopped",
      .role = Role::stop,
      .summary = state == "TIMEOUT" ? "the job reached its time limit" : "the job was " + to_lower(state)};
  if (state == "OUT_OF_MEMORY" || state == "NODE_FAIL") {
    finding.cause = state == "NODE_FAIL" ? "node.lost" : "memory.host-oom";
    finding.explains = {"process.crashed", "scheduler.stopped", "network.connection-lost"};
    finding.summary = find_cause(finding.cause)->meaning;
  }
  return finding;
}

Finding finding_for_oom_kill(const Evidence& evidence) {
  return {.cause = "memory.host-oom",
          .role = Role::hint,
          .summary = "the kernel killed a process of the job for lack of RAM",
          .evidence = {evidence},
          .explains = {"process.crashed"}};
}

}  // namespace gpurun
