#include "run/attempt.hpp"

#include <sys/wait.h>

#include "agent/job_environment.hpp"
#include "base/files.hpp"
#include "diagnosis/root_cause.hpp"
#include "run/job_inspection.hpp"

namespace gpurun {
namespace {

/// A job that ends sooner and prints nothing never pays for loading the detectors.
constexpr Seconds detector_delay = 0.05;
/// Lets the tail of a pipeline, such as `tee`, finish on its own.
constexpr Seconds leftover_delay = 0.2;
constexpr Seconds nccl_poll_interval = 2;
constexpr Seconds rendezvous_grace = 1;

Fields fields_in(const std::string& lines) {
  Fields fields;
  for (const auto& line : split(lines, '\n'))
    fields[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);
  return fields;
}

Fields plugin_facts(const Policy& policy, const JobSpec& spec, const Launch& launch, int number) {
  Fields facts{{"live", "1"},
               {"attempt", cat(number)},
               {"launcher.nodes", cat(launch.nodes)},
               {"launcher.endpoint", launch.endpoint},
               {"policy.progress-pattern", policy.progress_pattern},
               {"started", std::to_string(wall_clock_now())}};
  if (launch.launcher == Launcher::torchrun && !launch.may_have_stages) facts["launcher.name"] = "torchrun";
  if (launch.launcher == Launcher::srun) facts["launcher.name"] = "srun";
  facts["launcher.ranks"] = cat(launch.ranks);
  facts["launcher.first-host"] = launch.first_host;
  if (launch.launcher == Launcher::srun || launch.launcher == Launcher::mpirun)
    facts["launcher.numbers-ranks"] = "1";
  facts["launcher.command"] = join(spec.command, "\n");
  if (launch.may_be_remote()) facts["launcher.may-be-remote"] = "1";
  for (const auto& [key, deadline] : {std::pair{"policy.rendezvous-timeout", policy.rendezvous_timeout},
                                      std::pair{"policy.hang-timeout", policy.hang_timeout},
                                      std::pair{"policy.silence-timeout", policy.silence_timeout}}) {
    if (deadline) facts[key] = std::to_string(*deadline);
  }
  return facts;
}

}  // namespace

bool RunContext::wait_out(const std::function<bool()>& condition) const {
  loop.run_until([&] { return condition() || inbox.stop_signal() != 0; });
  // Even with no grace, output that a reader is ready for gets through.
  return loop.run_until(condition, std::max(policy.grace, leftover_delay));
}

Attempt::Attempt(const RunContext& context, const JobSpec& spec, int number)
    : context_(context),
      policy_(context.policy),
      number_(number),
      spec_(spec),
      launch_(describe_launch(spec)),
      detection_(std::make_shared<Detection>(
          context.catalog,
          Detection::Setup{plugin_facts(policy_, spec, launch_, number), spec.env, context.loop.waker()})),
      ranks_(*detection_, launch_),
      stranding_(policy_, context.loop, context.team, launch_, ranks_),
      side_logs_(*detection_, ranks_, scratch_.path(), launch_.log_folder),
      channel_(context.loop, scratch_.path(), [this](const Event& record) { on_record(record); }),
      output_(
          [this](const std::string& name) -> Relay::Observer {
            return [detection = detection_, stream = detection_->open_stream({.name = name})](
                       std::string_view bytes) { detection->feed(stream, bytes); };
          },
          context.loop.waker()),
      job_(context.loop, context.inbox, job_request(), scratch_.path()) {
  output_.close_job_descriptors();
  if (job_.start_error() == 0) guard_ = guard_against_crash(job_, output_, policy_.grace, scratch_.path());
  job_.on_resize = [this] { return output_.resize(); };
  job_.find_ranks = [this] { return find_ranks(); };
}

SpawnRequest Attempt::job_request() {
  JobSpec started = with_additions(
      spec_,
      {.attempt = number_,
       .agent_socket = channel_.is_open() && !policy_.no_agent ? AgentChannel::path_in(scratch_.path()) : "",
       // Where the folder is missing, as on other nodes, NCCL would log to stdout.
       .nccl_log_folder = launch_.may_be_remote() ? "" : scratch_.path()});
  return {.command = std::move(started.command),
          .env = std::move(started.env),
          .kinship = Kinship::job,
          .descriptors = output_.job_descriptors()};
}

AttemptResult Attempt::run() {
  AttemptResult result{.record = {.number = number_}, .start_error = job_.start_error()};
  try {
    if (result.start_error == 0) supervise();
    const int status = job_.status().value_or(0);
    result.killed = kill_reason_ || stranded_at_;
    const bool failed = status != 0 || result.killed;
    context_.team.tell(failed || result.start_error != 0 ? Message::Kind::failed : Message::Kind::done);
    result.record.seconds = detection_->now();
    result.record.exit_code = result.killed ? exit_status::ended_by_gpurun : shell_status(status);
    CrashGuard::remember_status(result.record.exit_code);
    if (result.start_error == 0) end_what_is_left(!failed);
    output_.finish();
    const bool drained = context_.wait_out([&] { return output_.drained(); });
    if (result.start_error == 0) result.record.diagnosis = diagnose(failed);
    if (drained && !job_.is_gone()) leave_relay_behind(output_);
  } catch (const std::exception&) {
    CrashGuard::fall_back();  // Unwinding would release the keeper, and with it the job's status.
  }
  // A crash after the guard has gone must find no folder to leave, and no keeper that ends what runs on.
  remove_scratch_folder(scratch_.path());
  guard_.reset();
  job_.release();
  detection_->close();
  if (const int status = job_.status().value_or(0); WIFSIGNALED(status)) result.signal = WTERMSIG(status);
  result.write_error = output_.write_error();
  result.mid_line = output_.stderr_is_mid_line();
  add_facts(result);
  return result;
}

void Attempt::add_facts(AttemptResult& result) const {
  const auto& cause = result.record.diagnosis.cause;
  StartupEvidence startup = ranks_.startup_at(cause ? cause->time : result.record.seconds);
  result.why_not_at_start = why_not_startup(startup, "rendezvous.timeout", result.record.seconds);
  if (cause && !cause->fatal && !kill_reason_) startup.ran_on = result.record.seconds - cause->time;
  startup.gpu_failed_meanwhile = xids_ && xids_->saw_a_fault();
  const bool has_team = context_.team.membership().has_value();
  // No record comes from another host, or from ranks that were ended, or never started, before their first.
  const bool is_unheard =
      launch_.may_be_remote() || stranded_at_ ||
      (ranks_.has_launcher() && (has_team || (cause && cause->cause == "rendezvous.port-in-use")));
  const bool is_part = launch_.is_part_of_job || ranks_.shows_outside_ranks(job_.pid());
  result.facts = {
      .why_not_startup = cause ? why_not_startup(startup, cause->cause, cause->time) : "",
      .wholly_gone = wholly_gone_,
      .reader_left = output_.reader_left(),
      .ranks_have_agent = ranks_.ranks_have_agent() || (is_unheard && !policy_.no_agent),
      .is_mpi_rank = launch_.is_mpi_rank,
      .why_others_stay = is_part && !has_team && policy_.members != 1
                             ? "the job's other ranks would not follow; start each under gpurun, with "
                               "--coordinator, --members and --member"
                             : "",
      .may_be_remote = launch_.may_be_remote(),
      .is_batch_job = spec_.variable("ENVIRONMENT") == "BATCH" && spec_.env.contains("SLURM_JOB_ID")};
  result.restarts = ranks_.restarts();
  result.is_bound = stranding_.is_bound();
  result.stranded = stranded_at_.has_value();
  result.epoch = monotonic_now() - detection_->now();
  result.record.started = wall_clock_now() - detection_->now();
  result.record.ranks = ranks_.timeline();
  if (xids_) result.record.gpus = xids_->gpus();
}

void Attempt::supervise() {
  start_timer_ = context_.loop.after(detector_delay, [this] {
    detection_->add_event({.kind = EventKind::process, .text = "job", .pid = job_.pid()});
    if (launch_.launcher != Launcher::srun && XidWatch::is_possible(spec_.env)) {
      xids_.emplace(context_.loop, spec_.env,
                    [this](Finding finding) { detection_->add_finding(std::move(finding)); });
    }
  });
  if (const auto deadline = policy_.hang_timeout; deadline && !policy_.silence_timeout) {
    agent_timer_ = context_.loop.after(*deadline, [this] { check_for_agent(); });
  }
  int stops = 0;
  context_.loop.run_until([&] {
    if (const int count = context_.inbox.stop_count(); std::exchange(stops, count) < count)
      detection_->add_event({.kind = EventKind::process, .text = "stop"});
    handle_news();
    heed_team();
    if (context_.inbox.got_sigterm() && policy_.grace_is_users)
      start_ending({.grace = policy_.grace, .first_is_told = true});
    return job_.status().has_value() || (ending_ && ending_->gave_up());
  });
  context_.inbox.collect();  // A signal to the whole group can end the job before we have read it.
  start_timer_.reset();
  agent_timer_.reset();
}

void Attempt::start_ending(const JobEnding::Terms& terms) {
  if (!ending_) ending_.emplace(context_.loop, job_, terms);
}

void Attempt::end_what_is_left(bool succeeded) {
  const bool stopped = context_.inbox.stop_signal() != 0;
  if (succeeded && !stopped && !policy_.end_leftovers) return;
  const auto is_gone = [&] { return job_.is_gone(); };
  if (context_.loop.run_until(is_gone, leftover_delay)) return;
  const bool on_a_timer = !stopped || policy_.grace_is_users || ending_.has_value();
  start_ending({.grace = policy_.grace, .kills = on_a_timer});
  const int stops = context_.inbox.stop_count();
  const auto is_over = [&] {
    if (stopped && context_.inbox.stop_count() > stops) ending_->hurry();
    return is_gone() || ending_->gave_up();
  };
  constexpr Seconds noticeable = 5;
  if (!context_.loop.run_until(is_over, noticeable) && !on_a_timer) {
    note(context_.console.style().line(
        "note", "waiting for the job's other processes to end; send the signal again to kill them"));
  }
  context_.loop.run_until(is_over);
  wholly_gone_ = is_gone();
}

void Attempt::note(const std::string& message) {
  if (policy_.quiet) return;
  const bool mid_line = output_.stderr_is_mid_line();
  context_.console.say(message, mid_line);
}

void Attempt::handle_news() {
  const DetectionNews news = detection_->take_news();
  for (const auto& warning : news.warnings) {
    context_.console.say(context_.console.style().line("warning", warning), output_.stderr_is_mid_line());
  }
  for (const auto& [request, argument] : news.requests) {
    if (request == "sample") channel_.ask_watchers(argument);
    if (request == "answer") channel_.answer_inspectors(argument);
    if (request == "local-store") context_.team.tell(Message::Kind::waiting, fields_in(argument));
  }
  for (const Finding& finding : news.findings) on_finding(finding);
}

void Attempt::heed_team() {
  if (auto proof = context_.team.take_proof(); proof && !ranks_.ranks_have_met())
    detection_->add_finding(std::move(*proof));
  if (job_.status() || ending_ || context_.inbox.stop_signal() != 0 ||
      !stranding_.is_stranded(detection_->now()))
    return;
  stranded_at_ = detection_->now();
  start_ending({.grace = grace_for(ranks_.has_launcher() || ranks_.ranks_have_agent())});
}

/// Ranks that never met have nothing to save, and a launcher inside a store call can't run its handler.
Seconds Attempt::grace_for(bool in_rendezvous) const {
  const bool nothing_to_save = in_rendezvous && !ranks_.ranks_have_met() && !launch_.may_be_remote();
  return nothing_to_save && !policy_.grace_is_users ? rendezvous_grace : policy_.grace;
}

void Attempt::on_finding(const Finding& finding) {
  context_.on_finding(finding);
  if (job_.status() || ending_ || context_.inbox.stop_signal() != 0) return;
  const bool kills = calls_for_kill(policy_, finding);
  if (kills && !policy_.observe) {
    kill_reason_ = finding;
    return start_ending({.grace = grace_for(finding.cause.starts_with("rendezvous."))});
  }
  if ((!kills && finding.urgency == Urgency::none) || !noted_.insert(cat(finding.cause, kills)).second)
    return;
  Finding shown = finding;
  complete(shown);
  if (const std::string absence = context_.team.absence(); !absence.empty()) shown.notes.push_back(absence);
  note(context_.console.style().finding(
      shown,
      {.severity = "note", .action = kills ? "would end the job now, but the policy only observes" : ""}));
}

void Attempt::on_record(const Event& record) {
  if (record.text != "inspect") ranks_.on_record(record);
  if (record.text == "init" && contains(record.field("backends"), "nccl") && !nccl_timer_) poll_nccl_logs();
  detection_->add_event(record);
  if (record.text == "met") context_.team.on_ranks_met();
  if (record.text != "launch") return;
  if (record.pid == job_.pid() && !record.field("shielded").empty()) job_.first_is_shielded = true;
  // Only now is a torchrun seen that a script starts. One that srun or ssh started is no part of this member.
  const auto is_it = [&](const ProcessInfo& process) { return process.pid == record.pid; };
  if (!context_.team.membership() && !launch_.may_be_remote() && ranks_.reported_launch()->max_nodes > 1 &&
      std::ranges::any_of(job_.processes(), is_it))
    context_.team.join(find_membership(policy_, spec_, *ranks_.reported_launch()));
}

void Attempt::poll_nccl_logs() {
  side_logs_.read_nccl_logs();
  nccl_timer_ = context_.loop.after(nccl_poll_interval, [this] { poll_nccl_logs(); });
}

void Attempt::check_for_agent() {
  if (ranks_.ranks_have_agent()) return;
  if (policy_.no_agent || lacks_agent(job_.processes(), ranks_)) {
    return note(context_.console.style().line(
        "note",
        "the Python agent did not load in the ranks, so --hang-timeout can't see them wait; "
        "--silence-timeout with --progress-pattern works without it"));
  }
  agent_timer_ = context_.loop.after(std::max(1.0, detection_->now() / 2), [this] { check_for_agent(); });
}

std::vector<pid_t> Attempt::find_ranks() const {
  std::vector<pid_t> pids = ranks_among(job_.processes(), ranks_.live_ranks(), job_.pid());
  // A launcher that has started no rank yet would only die of the signal.
  if (pids.empty() && launch_.launcher != Launcher::torchrun) pids.push_back(job_.pid());
  return pids;
}

Diagnosis Attempt::diagnose(bool failed) {
  channel_.drain();
  if (xids_) xids_->drain();
  const bool findings_matter = !policy_.report.empty() || policy_.has_own_entries || !policy_.no_history;
  if (!failed && !context_.catalog.is_extended() && !(findings_matter && detection_->has_started())) {
    handle_news();
    return {};
  }
  side_logs_.read_nccl_logs();
  const std::vector<Evidence> excerpt = detection_->settle();
  if (failed) side_logs_.read_rank_files();
  detection_->settle();
  const Ending end{job_.status().value_or(0), context_.inbox.stop_signal(), kill_reason_, excerpt,
                   detection_->now()};
  Diagnosis diagnosis = detection_->conclude(failed, [&](std::vector<Finding>& findings) {
    if (failed) ranks_.add_vanished_rank(findings);
    if (failed && !stranded_at_) add_findings_for_end(end, oom_counter_, findings);
    // What our own signal caused, or the job might have survived, must not outrank another member's cause.
    std::erase_if(findings, [&](const Finding& finding) {
      const bool is_final = finding.fatal || finding.role == Role::crash || finding.role == Role::consequence;
      return stranded_at_ && (finding.time >= *stranded_at_ || !is_final);
    });
    ranks_.annotate(findings);
  });
  ranks_.add_victims(diagnosis);
  handle_news();
  return diagnosis;
}

}  // namespace gpurun
