#include "process/bare_relay.hpp"

#include <fcntl.h>
#include <sys/prctl.h>

#include "base/error.hpp"
#include "model/run_record.hpp"
#include "process/inherited_state.hpp"
#include "process/job_ending.hpp"
#include "process/leftovers.hpp"
#include "process/scratch_folder.hpp"

namespace gpurun {
namespace {

/// The arguments after the flag. A relay for background processes has only the first.
enum Argument {
  routes,
  job_pid,
  keeper_pid,
  keeper_link,
  witness_pid,
  witness_link,
  grace_text,
  scratch_path,
  count
};

std::string spell_routes(const std::vector<JobOutput::Route>& open) {
  Strings words;
  for (const auto& route : open) words.push_back(fmt::format("{}:{}", route.source, route.destination));
  return join(words, ",");
}

std::vector<JobOutput::Route> read_routes(const std::string& text) {
  std::vector<JobOutput::Route> open;
  for (const auto& word : split(text, ',')) {
    const Strings ends = split(word, ':');
    const int source = to_int(ends.at(0)).value_or(-1);
    // A channel whose reader left after the guard was set up is no stream any more.
    if (lseek(source, 0, SEEK_CUR) < 0) open.push_back({source, to_int(ends.at(1)).value_or(-1)});
  }
  return open;
}

int see_job_through(EventLoop& loop, JobOutput& output, const Strings& arguments) {
  const auto number = [&](Argument which) { return to_int(arguments[which]).value_or(-1); };
  SignalInbox inbox(loop);
  Job job(loop, inbox, number(job_pid), Keeper(number(keeper_pid), Descriptor(number(keeper_link))),
          Witness(number(witness_pid), Descriptor(number(witness_link))));
  job.on_resize = [&] { return output.resize(); };
  inbox.collect();
  loop.run_until([&] { return job.status().has_value(); });
  const int status = shell_status(job.status().value_or(0));
  const Seconds grace = parse_duration(arguments[grace_text]).value_or(0);
  if (status != 0 || inbox.stop_signal() != 0) {
    Leftovers leftovers({.stop_signal = inbox.stop_signal()}, output.job_stdout());
    const JobEnding ending(loop, job, {.grace = grace}, [&] { return leftovers.to_end(job.processes()); });
    loop.run_until([&] { return ending.is_done() || ending.gave_up(); });
  }
  output.finish(false);
  loop.run_until([&] { return output.drained() || inbox.stop_signal() != 0; });
  if (loop.run_until([&] { return output.drained(); }, grace)) {
    leave_relay_behind(output);
    write_all(STDERR_FILENO,
              fmt::format("{}gpurun: warning: gpurun crashed, and only relayed the rest of the job\n",
                          output.stderr_is_mid_line() ? "\n" : ""));
  }
  remove_scratch_folder(arguments[scratch_path]);
  return status == 0 && output.write_error() != 0 ? exit_status::own_error : status;
}

}  // namespace

std::unique_ptr<CrashGuard> guard_against_crash(const Job& job, const JobOutput& output, Seconds grace,
                                                const std::string& scratch_folder) {
  const auto open = output.open_routes();
  std::vector<int> descriptors{job.keeper().link(), job.witness().link()};
  for (const auto& route : open) descriptors.push_back(route.source);
  return std::make_unique<CrashGuard>(
      Strings{"gpurun", fmt::to_string(bare_relay_flag), spell_routes(open), fmt::to_string(job.pid()),
              fmt::to_string(job.keeper().pid()), fmt::to_string(job.keeper().link()),
              fmt::to_string(job.witness().pid()), fmt::to_string(job.witness().link()),
              format_duration(grace), scratch_folder},
      descriptors);
}

void leave_relay_behind(const JobOutput& output) {
  const auto open = output.open_routes();
  if (open.empty()) return;
  SpawnRequest request{.command = {"job-relay", fmt::to_string(bare_relay_flag), spell_routes(open)},
                       .executable = "/proc/self/exe"};
  for (const auto& route : open) request.descriptors.emplace_back(route.source, route.source);
  spawn(request);
}

int run_bare_relay(const Strings& arguments) {
  if (arguments.size() != 1 && arguments.size() != Argument::count) {
    throw UserError(fmt::format("{} is for gpurun's own use", bare_relay_flag));
  }
  const auto open = read_routes(arguments[routes]);
  const bool after_crash = arguments.size() == Argument::count;
  prctl(PR_SET_NAME, after_crash ? "gpurun" : "job-relay");
  if (!after_crash) {
    // Holding any other stream open would keep its reader waiting.
    std::vector<int> kept;
    for (const auto& route : open) kept.insert(kept.end(), {route.source, route.destination});
    close_all_except(kept);
  }
  InheritedState::capture();
  EventLoop loop;
  JobOutput output(open, loop.waker());
  if (after_crash) return see_job_through(loop, output, arguments);
  loop.run_until([&] { return output.drained(); });
  return 0;
}

}  // namespace gpurun
