#include "run/observation.hpp"

namespace gpurun {
namespace {

constexpr Seconds nccl_poll_interval = 2;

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

Observation::Observation(const RunContext& context, const JobSpec& spec, int number,
                         const std::string& scratch_folder)
    : context_(context),
      number_(number),
      spec_(spec),
      launch_(describe_launch(spec)),
      detection_(std::make_shared<Detection>(
          context.catalog, Detection::Setup{plugin_facts(context.policy, spec, launch_, number), spec.env,
                                            context.loop.waker()})),
      ranks_(*detection_, launch_),
      stranding_(context.policy, context.loop, context.team, launch_, ranks_),
      side_logs_(*detection_, ranks_, scratch_folder, launch_.log_folder) {}

void Observation::on_record(const Event& record) {
  if (record.text != "inspect") ranks_.on_record(record);
  if (record.text == "init" && contains(record.field("backends"), "nccl") && !nccl_timer_) poll_nccl_logs();
  detection_->add_event(record);
}

void Observation::poll_nccl_logs() {
  side_logs_.read_nccl_logs();
  nccl_timer_ = context_.loop.after(nccl_poll_interval, [this] { poll_nccl_logs(); });
}

AttemptResult Observation::conclude(const End& end) {
  AttemptResult result{.record = {.number = number_, .seconds = end.time},
                       .killed = end.kill_reason || end.stranded_at};
  result.record.exit_code = result.killed ? exit_status::ended_by_gpurun : shell_status(end.wait_status);
  if (end.first_process > 0) diagnose(end, result);
  add_facts(end, result);
  return result;
}

void Observation::diagnose(const End& end, AttemptResult& result) {
  const Policy& policy = context_.policy;
  const bool failed = result.record.exit_code != 0;
  Ending ending{.wait_status = end.wait_status,
                .stop_signal = context_.inbox.stop_signal(),
                .kill_reason = end.kill_reason,
                .time = end.time,
                .stopped_at = now() - (monotonic_now() - context_.inbox.stopped_at())};
  result.outlived_stop = outlived_stop(ending, {});
  const bool findings_matter = !policy.report.empty() || policy.has_own_entries || !policy.no_history;
  if (!failed && !context_.catalog.is_extended() && !(findings_matter && detection_->has_started())) return;

  side_logs_.read_nccl_logs();
  ending.last_lines = detection_->settle();
  if (failed) side_logs_.read_rank_files();
  detection_->settle();
  ending.time = failed ? now() : end.time;
  result.record.diagnosis = detection_->conclude(failed, [&](std::vector<Finding>& findings) {
    for (Finding& finding : findings) {
      has_heard_of_a_rank_ = has_heard_of_a_rank_ || finding.rank;
      if (!ended_proofs_.contains(finding.order) ||
          (end.kill_reason && end.kill_reason->order == finding.order))
        continue;
      finding.urgency = Urgency::none;
      finding.fatal = true;
    }
    result.outlived_stop = outlived_stop(ending, findings);
    if (failed) ranks_.add_vanished_rank(findings);
    if (failed && !end.stranded_at) add_findings_for_end(ending, oom_counter_, findings);
    // What our own signal caused, or the job might have survived, must not outrank another member's cause.
    std::erase_if(findings, [&](const Finding& finding) {
      const bool is_final = finding.fatal || finding.role == Role::crash || finding.role == Role::consequence;
      return end.stranded_at && (finding.time >= *end.stranded_at || !is_final);
    });
    ranks_.annotate(findings);
  });
  ranks_.add_victims(result.record.diagnosis);
}

void Observation::add_facts(const End& end, AttemptResult& result) const {
  const Policy& policy = context_.policy;
  const auto& cause = result.record.diagnosis.cause;
  StartupEvidence startup = ranks_.startup_at(cause ? cause->time : end.time);
  result.why_not_at_start = why_not_startup(startup, "rendezvous.timeout", end.time);
  if (cause && !cause->fatal && !end.kill_reason) startup.ran_on = end.time - cause->time;
  const bool has_team = context_.team.membership().has_value();
  // No record comes from another host, or from ranks that were ended, or never started, before their first.
  const bool is_unheard =
      launch_.may_be_remote() || end.stranded_at || end.has_started_ranks ||
      (ranks_.has_launcher() && (has_team || (cause && cause->cause == "rendezvous.port-in-use")));
  const bool is_part = launch_.is_part_of_job || is_part_of_job(end);
  result.facts = {
      .why_not_startup = cause ? why_not_startup(startup, cause->cause, cause->time) : "",
      .ranks_have_agent = ranks_.ranks_have_agent() || (is_unheard && !policy.no_agent),
      .is_mpi_rank = launch_.is_mpi_rank,
      .why_others_stay = is_part && !has_team && policy.members != 1
                             ? "the job's other ranks would not follow; start each under gpurun, with "
                               "--coordinator, --members and --member"
                             : "",
      .may_be_remote = launch_.may_be_remote(),
      .is_batch_job = spec_.variable("ENVIRONMENT") == "BATCH" && spec_.env.contains("SLURM_JOB_ID")};
  result.restarts = ranks_.restarts();
  result.is_bound = stranding_.is_bound();
  result.stranded = end.stranded_at.has_value();
  result.epoch = monotonic_now() - now();
  result.record.started = wall_clock_now() - now();
  result.record.ranks = ranks_.timeline();
}

}  // namespace gpurun
