// What became of the job, or of one launcher in it.

#include <sys/wait.h>

#include "run/attempt.hpp"

namespace gpurun {
namespace {

/// A job that fails this soon after its only ranks were ended has failed of that.
constexpr Seconds longest_aftermath = 60;

}  // namespace

AttemptResult Attempt::finish() {
  context_.inbox.collect();  // A signal to the whole group can end the job before we have read it.
  heed_stop();
  start_timer_ = agent_timer_ = stop_timer_ = nullptr;
  postponed_.reset();
  const bool started = start_error() == 0;
  end_.first_process = started ? job_.pid() : 0;
  end_.wait_status = job_.status().value_or(0);
  end_.time = seen_->now();
  if (ended_group_ && end_.wait_status != 0 && !endings_.is_ending_job() &&
      context_.inbox.stop_signal() == 0 && end_.time < ended_group_->time + longest_aftermath &&
      !seen_->ranks().has_other_ranks(ended_group_->pids, ended_group_->time)) {
    end_.kill_reason = std::exchange(ended_group_, std::nullopt)->proof;
  }
  announce_ended_group();
  const bool killed = end_.kill_reason || end_.stranded_at;
  const bool failed = end_.wait_status != 0 || killed;
  context_.team.tell(failed || !started ? Message::Kind::failed : Message::Kind::done);
  CrashGuard::remember_status(killed ? exit_status::ended_by_gpurun : shell_status(end_.wait_status));
  const bool wholly_gone = !started || endings_.end_what_is_left(!failed, [this] {
    channel_.drain();
    return seen_->ranks().knowledge();
  });
  output_.finish(failed);
  const bool drained = context_.wait_out([&] { return output_.drained(); });
  channel_.drain();
  if (xids_) xids_->drain();
  const Changes changes = failed ? changes_.read() : Changes();
  end_.has_started_ranks = changes.has_started_ranks;
  AttemptResult result = seen_->conclude(end_);
  handle_news();
  if (drained && !job_.is_gone()) leave_relay_behind(output_);

  add_job_facts(result, changes);
  const auto& cause = result.record.diagnosis.cause;
  result.facts.changed = what_changed(changes, cause ? cause->cause : "");
  result.facts.wholly_gone = wholly_gone;
  result.facts.was_retried_inside = was_retried_inside_;
  result.start_error = start_error();
  if (WIFSIGNALED(end_.wait_status)) result.signal = WTERMSIG(end_.wait_status);
  result.write_error = output_.write_error();
  // A crash after the guard has gone must find no folder to leave, and no keeper that ends what runs on.
  remove_scratch_folder(scratch_.path());
  guard_.reset();
  job_.release();
  return result;
}

AttemptResult Attempt::examine_launcher() {
  wait_for_output();
  channel_.drain();
  if (xids_) xids_->drain();
  const Hold& held = launchers_.held();
  const std::set<pid_t> members = launchers_.members();
  // The output can't be told apart, so beside other launchers only the agents' records count.
  std::optional<Observation> apart;
  if (!std::ranges::includes(members, launchers_.records().seen())) {
    JobSpec spec = held.spec;
    if (launchers_.is_one_of_a_group()) spec = spec_;
    apart.emplace(context_, spec, number_, "");
    for (const Event& record : launchers_.records().of(members)) apart->on_record(record);
  }
  Observation& seen = apart ? *apart : *seen_;
  Observation::End end{
      .first_process = held.pid, .wait_status = W_EXITCODE(held.status, 0), .time = seen.now()};
  if (ended_group_ && overlap(ended_group_->launchers, members)) end.kill_reason = ended_group_->proof;
  if (postponed_ && overlap(postponed_->launchers, members)) {
    end.kill_reason = postponed_->reason;
    if (!postponed_->reason) end.stranded_at = seen.now();
  }
  if (apart && end.kill_reason) end.kill_reason->order = 0;

  const Changes changes = changes_.read(members);
  end.has_started_ranks = changes.has_started_ranks;
  AttemptResult result = seen.conclude(end);
  result.record.seconds = seen_->now();
  result.record.started = wall_clock_now() - seen_->now();
  add_job_facts(result, changes);
  const auto& cause = result.record.diagnosis.cause;
  launcher_obstacle_ = result.facts.changed = why_changed(changes, cause ? cause->cause : "");
  const bool is_part = describe_launch(held.spec).is_part_of_job || seen.is_part_of_job(end);
  result.facts.why_others_stay.clear();
  if (is_part && !launchers_.is_one_of_a_group() && !result.is_bound && policy_.members != 1)
    launcher_obstacle_ = result.facts.why_others_stay =
        "the launcher's ranks have others that would not follow";
  return result;
}

void Attempt::add_job_facts(AttemptResult& result, const Changes& changes) const {
  result.facts.drained =
      changes.drained.empty() ? context_.descriptors.drained() : "the job " + changes.drained;
  // From other hosts, no record comes but this.
  if (changes.has_trained) result.why_not_at_start = result.facts.why_not_startup = "training had begun";
  result.facts.reader_left = output_.reader_left();
  result.mid_line = output_.stderr_is_mid_line();
  if (xids_) result.record.gpus = xids_->gpus();
}

std::string Attempt::what_changed(const Changes& changes, const std::string& cause) const {
  const Launch& launch = seen_->launch();
  if (!changes.is_watched && !seen_->has_heard_of_a_rank() && !launch.may_have_stages) {
    // Without the agent, these errors still show that the launcher started no rank.
    const bool is_torchruns =
        cause == "rendezvous.port-in-use" || cause == "rendezvous.bad-address" || cause == "rendezvous.libuv";
    if (launch.launcher == Launcher::torchrun ? is_torchruns : launch.starts_ranks() && cause == "mpi.launch")
      return {};
  }
  if (runs_script_ && !launcher_obstacle_.empty()) return launcher_obstacle_;
  if (runs_script_ && changes.is_watched && changes.first.empty())
    return "the script's other lines would run twice";
  if (std::string reason = why_changed(changes, cause); !reason.empty()) return reason;
  const bool numbers_ranks = launch.launcher == Launcher::srun || launch.launcher == Launcher::mpirun;
  if (numbers_ranks && std::ssize(changes.ranks) < std::max(changes.world, 1)) {
    return cat(
        "only ", changes.ranks.size(), " of the ", changes.world,
        " ranks had the Python agent and your state folder, so gpurun can't know what the others changed");
  }
  return context_.descriptors.written();
}

}  // namespace gpurun
