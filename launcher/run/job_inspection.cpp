#include "run/job_inspection.hpp"

#include <sys/wait.h>

#include <algorithm>

#include "base/files.hpp"
#include "diagnosis/exit_finding.hpp"
#include "process/spawn.hpp"

namespace gpurun {
namespace {

std::string rank_variables(pid_t pid) {
  const auto env = initial_environment(pid);
  std::string values;
  for (const char* name : {"RANK", "LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}) {
    if (env.contains(name)) values += cat(name, "=", env.at(name), " ");
  }
  return values;
}

bool skips_agent(pid_t pid) {
  const Strings words = split(read_file(cat("/proc/", pid, "/cmdline"), 4096).value_or(""), '\0');
  for (std::size_t i = 1;
       i < words.size() && words[i].starts_with('-') && words[i] != "-c" && words[i] != "-m"; ++i) {
    if (words[i].find_first_of("IES") != std::string::npos && !words[i].starts_with("-W")) return true;
  }
  return false;
}

}  // namespace

std::vector<pid_t> ranks_among(const std::vector<ProcessInfo>& processes, std::vector<pid_t> known,
                               pid_t first) {
  std::map<pid_t, pid_t> parents;
  for (const auto& process : processes) parents[process.pid] = process.parent;
  std::set<pid_t> covered;
  for (pid_t pid : known) {
    while (parents.contains(pid) && covered.insert(pid).second) pid = parents[pid];
  }
  for (const auto& process : processes) {
    if (process.pid == first || covered.contains(process.pid)) continue;
    const std::string own = rank_variables(process.pid);
    if (!own.empty() && own != rank_variables(process.parent)) known.push_back(process.pid);
  }
  return known;
}

bool lacks_agent(const std::vector<ProcessInfo>& processes, const RankRegistry& ranks) {
  bool runs_python = false;
  for (const auto& process : processes) {
    const std::string maps = read_file(cat("/proc/", process.pid, "/maps")).value_or("");
    if (!contains(maps, "python")) continue;
    runs_python = true;
    if (!ranks.knows(process.pid) &&
        (skips_agent(process.pid) || (contains(maps, "libtorch") && !ranks.knows(process.parent))))
      return true;
  }
  return !runs_python;
}

bool outlived_stop(const Ending& end, const std::vector<Finding>& findings) {
  // Sooner than this, an error is taken for part of stopping.
  const Seconds unrelated_from = end.stopped_at + 1;
  if (end.stop_signal == 0 || shell_status(end.wait_status) == exit_status::signal_base + end.stop_signal)
    return false;
  if (end.wait_status == 0) return end.time >= unrelated_from;
  const auto shows_the_stop = [&](const Finding& finding) { return finding.role == Role::stop; };
  const auto is_own_error = [&](const Finding& finding) {
    // A job that is told to end may raise anything on its way out.
    const bool is_named = finding.role == Role::error && finding.cause != "user.error";
    return finding.time >= unrelated_from && (finding.fatal || finding.survival != Survival::yes) &&
           (is_named || (finding.role >= Role::crash && end.stop_signal != SIGTERM));
  };
  return std::ranges::none_of(findings, shows_the_stop) && std::ranges::any_of(findings, is_own_error);
}

void add_findings_for_end(const Ending& end, const OomCounter& oom_counter, std::vector<Finding>& findings) {
  const auto add = [&](Finding finding) {
    finding.order = findings.empty() ? 1 : findings.back().order + 1;
    finding.time = end.time;
    findings.push_back(std::move(finding));
  };
  if (end.kill_reason) {
    const auto reason = std::ranges::find(findings, end.kill_reason->order, &Finding::order);
    Finding& acted_on = reason == findings.end() ? findings.emplace_back(*end.kill_reason) : *reason;
    acted_on.urgency = std::max(acted_on.urgency, Urgency::overdue);
    return;
  }
  if (end.stop_signal != 0 && !outlived_stop(end, findings)) {
    Finding stop = finding_for_exit(-end.stop_signal, "the job");
    // We were there when it came, so it beats whatever the job printed on its way out.
    stop.urgency = Urgency::proof;
    const auto trouble = std::ranges::find_if(findings, [](const Finding& finding) {
      return finding.urgency == Urgency::notice || (finding.fatal && finding.role >= Role::exception);
    });
    if (trouble != findings.end()) {
      stop.notes = {cat("also seen, and perhaps why it was still running: ", trouble->summary, " (",
                        trouble->cause, ")")};
      stop.advice = {cat("see `gpurun explain ", trouble->cause, "` before you start it again")};
    }
    return add(std::move(stop));
  }
  // A shell passes on its command's death by signal N as status 128 + N.
  const int code = WEXITSTATUS(end.wait_status);
  const bool passed_on =
      code == exit_status::signal_base + SIGKILL || code == exit_status::signal_base + SIGSEGV;
  Finding exit = finding_for_exit(WIFSIGNALED(end.wait_status) ? -WTERMSIG(end.wait_status)
                                  : passed_on                  ? exit_status::signal_base - code
                                                               : code,
                                  "the job");
  exit.evidence = end.last_lines;
  add(std::move(exit));

  const auto died_of_sigkill = [](const Finding& finding) {
    const auto says = [](std::string_view text) {
      return contains(text, "KILL") || contains(text, "Killed") || contains(text, "-9");
    };
    return finding.role == Role::crash &&
           (says(finding.summary) || (!finding.evidence.empty() && says(finding.evidence.back().text)));
  };
  if (const int kills = oom_counter.new_kills().value_or(0);
      kills > 0 && std::ranges::any_of(findings, died_of_sigkill)) {
    add({.cause = "memory.host-oom",
         .role = Role::hint,
         .summary = "the kernel killed a process of the job for lack of RAM",
         .evidence = {{"cgroup", 0, cat("oom_kill rose by ", kills, " in ", oom_counter.file())}},
         .explains = {"process.crashed"}});
  }
}

}  // namespace gpurun
