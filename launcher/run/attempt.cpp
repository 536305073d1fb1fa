#include "run/attempt.hpp"

#include "diagnosis/root_cause.hpp"
#include "launchers/plain_launch.hpp"

namespace gpurun {
namespace {

/// A job that ends sooner and prints nothing never pays for loading the detectors.
constexpr Seconds detector_delay = 0.05;
/// A job that still runs this long after a signal has survived it. One that handles it may be saving.
constexpr Seconds ignored_signal_memory = 1;
constexpr Seconds signal_memory = 60;
constexpr Seconds sigterm_memory = 600;

Fields fields_in(const std::string& lines) {
  Fields fields;
  for (const auto& line : split(lines, '\n'))
    fields[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);
  return fields;
}

}  // namespace

Attempt::Attempt(const RunContext& context, const JobSpec& spec, Environment uncorrected, int number)
    : context_(context),
      policy_(context.policy),
      number_(number),
      spec_(spec),
      uncorrected_(std::move(uncorrected)),
      runs_script_(!is_plain_launch(spec.command)),
      seen_(std::make_unique<Observation>(context, spec, number, scratch_.path())),
      changes_(scratch_.path(), seen_->launch().may_be_remote() && !policy_.no_agent),
      channel_(context.loop, scratch_.path(), [this](const Event& record) { on_record(record); }),
      tap_(std::make_shared<OutputTap>(seen_->detection())),
      output_(tap_->observers(), context.loop.waker()),
      job_(context.loop, context.inbox, job_request(), scratch_.path()),
      launchers_(context, spec_, job_, channel_, changes_),
      endings_(context, job_, output_.job_stdout(),
               [this](const std::string& text) { note(context_.console.style().line("note", text)); }) {
  output_.close_job_descriptors();
  if (job_.start_error() != 0) return;
  guard_ = guard_against_crash(job_, output_, policy_.grace, scratch_.path());
  job_.on_resize = [this] { return output_.resize(); };
  job_.find_ranks = [this] { return find_ranks(); };
  start_timers();
}

Additions Attempt::additions(int number) const {
  return {
      .attempt = number,
      .agent_socket = channel_.is_open() && !policy_.no_agent ? AgentChannel::path_in(scratch_.path()) : "",
      .change_log = changes_.folder(),
      .runs_script = runs_script_,
      .uncorrected = uncorrected_};
}

SpawnRequest Attempt::job_request() const {
  JobSpec started = with_additions(spec_, additions(number_));
  return {.command = std::move(started.command),
          .env = std::move(started.env),
          .kinship = Kinship::job,
          .descriptors = output_.job_descriptors()};
}

void Attempt::start_timers() {
  start_timer_ = context_.loop.after(detector_delay, [this] {
    seen_->detection()->add_event({.kind = EventKind::process, .text = "job", .pid = job_.pid()});
    if (!xids_ && seen_->launch().launcher != Launcher::srun && XidWatch::is_possible(spec_.env)) {
      xids_.emplace(context_.loop, spec_.env,
                    [this](Finding finding) { seen_->detection()->add_finding(std::move(finding)); });
    }
  });
  if (const auto deadline = policy_.hang_timeout; deadline && !policy_.silence_timeout) {
    agent_timer_ = context_.loop.after(*deadline, [this] { check_for_agent(); });
  }
}

std::optional<AttemptResult> Attempt::supervise() {
  const auto is_over = [&] { return start_error() != 0 || job_.status() || endings_.gave_up(); };
  while (true) {
    context_.loop.run_until([&] {
      heed_stop();
      handle_news();
      heed_team();
      return is_over() || launchers_.is_holding();
    });
    if (is_over()) return std::nullopt;
    const bool is_ending = endings_.is_ending_job() || context_.inbox.stop_signal() != 0;
    std::string obstacle = is_ending ? "" : launchers_.obstacle();
    if (!is_ending && obstacle.empty()) return examine_launcher();
    if (launcher_obstacle_.empty() || !launchers_.is_one_of_a_group())
      launcher_obstacle_ = std::move(obstacle);
    release_launcher();
  }
}

bool Attempt::clear_launcher() {
  launcher_obstacle_ = launchers_.clear();
  return launcher_obstacle_.empty() && !job_.status();
}

void Attempt::restart_launcher(const std::vector<Correction>& added, const Budget& budget,
                               const JobSpec& spec, int number) {
  const std::set<pid_t> members = launchers_.members();
  if (postponed_ && overlap(postponed_->launchers, members)) postponed_.reset();
  if (ended_group_ && !overlap(ended_group_->launchers, members)) announce_ended_group();
  ended_group_.reset();
  noted_.clear();
  wait_for_output();
  remove_nccl_logs(scratch_.path(), members);
  seen_ = std::make_unique<Observation>(context_, spec, number, scratch_.path());
  tap_->switch_to(seen_->detection());
  launchers_.restart(added, budget, additions(number));
  for (const Event& record : launchers_.records().of(launchers_.records().seen())) seen_->on_record(record);
  start_timers();
}

void Attempt::release_launcher() {
  has_unrepaired_launcher_ = has_unrepaired_launcher_ || launchers_.restarts() != nullptr;
  const bool was_awaited = postponed_ && overlap(postponed_->launchers, launchers_.members());
  launchers_.release();
  if (was_awaited) carry_out(std::exchange(postponed_, std::nullopt)->reason);
}

void Attempt::wait_for_output() {
  const Seconds deadline = monotonic_now() + 2;
  while (!output_.has_caught_up() && monotonic_now() < deadline)
    context_.loop.run_until([] { return false; }, 0.002);
}

void Attempt::note(const std::string& message) {
  if (policy_.quiet) return;
  const bool mid_line = output_.stderr_is_mid_line();
  context_.console.say(message, mid_line);
}

void Attempt::handle_news() {
  const DetectionNews news = seen_->detection()->take_news();
  for (const auto& warning : news.warnings) {
    context_.console.say(context_.console.style().line("warning", warning), output_.stderr_is_mid_line());
  }
  for (const auto& [request, argument] : news.requests) {
    if (request == "sample" && argument != "hold") channel_.ask_watchers(argument);
    if (request == "answer") channel_.answer_inspectors(argument);
    if (request == "local-store") context_.team.tell(Message::Kind::waiting, fields_in(argument));
  }
  for (const Finding& finding : news.findings) on_finding(finding);
}

void Attempt::heed_stop() {
  SignalInbox& inbox = context_.inbox;
  if (start_error() != 0 || std::exchange(stops_, inbox.stop_count()) == inbox.stop_count() ||
      inbox.stop_signal() == 0)
    return;
  seen_->detection()->add_event({.kind = EventKind::process, .text = "stop"});
  if (inbox.got_sigterm() && policy_.grace_is_users)
    endings_.end_job({.grace = policy_.grace, .first_is_told = true}, seen_->ranks().knowledge());
  const auto first = read_process(job_.pid());
  const bool is_ignored = first && first->ignores(inbox.stop_signal()) && !stop_timer_;
  stop_timer_ = context_.loop.after(inbox.got_sigterm() ? sigterm_memory
                                    : is_ignored        ? ignored_signal_memory
                                                        : signal_memory,
                                    [this] {
                                      stop_timer_.reset();
                                      if (endings_.is_ending_job()) return;
                                      context_.inbox.forget_stop();
                                      job_.forget_stop();
                                    });
}

void Attempt::heed_team() {
  if (auto proof = context_.team.take_proof(); proof && !seen_->ranks().ranks_have_met())
    seen_->detection()->add_finding(std::move(*proof));
  if (start_error() == 0 && !job_.status() && !endings_.is_ending_job() && !postponed_ &&
      !launchers_.is_holding() && context_.inbox.stop_signal() == 0 && seen_->is_stranded())
    kill_for(std::nullopt);
}

void Attempt::on_finding(const Finding& finding) {
  context_.on_finding(finding);
  // The job may survive any other signal, and must then still meet its deadlines.
  const bool is_stopping = context_.inbox.got_sigterm() ||
                           (context_.inbox.stop_signal() != 0 && finding.urgency < Urgency::overdue);
  if (job_.status() || endings_.is_ending_job() || is_stopping) return;
  const bool kills = calls_for_kill(policy_, finding);
  if (kills && !policy_.observe) return kill_for(finding);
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
  was_retried_inside_ = was_retried_inside_ || record.text == "gave-up";
  launchers_.on_record(record);
  if (record.text == "gave-up" || record.text == "hold") return;
  seen_->on_record(record);
  if (record.text == "met") context_.team.on_ranks_met();
  if (record.text != "launch") return;
  if (record.pid == job_.pid() && !record.field("shielded").empty()) job_.first_is_shielded = true;
  // Only now is a torchrun seen that a script starts. One that srun or ssh started is no part of this member.
  const auto is_it = [&](const ProcessInfo& process) { return process.pid == record.pid; };
  const Launch reported = seen_->ranks().reported_launch().value_or(Launch());
  if (!context_.team.membership() && !seen_->launch().may_be_remote() && reported.max_nodes > 1 &&
      std::ranges::any_of(job_.processes(), is_it))
    context_.team.join(find_membership(policy_, spec_, reported));
}

void Attempt::check_for_agent() {
  if (seen_->ranks().ranks_have_agent()) return;
  if (policy_.no_agent || lacks_agent(job_.processes(), seen_->ranks())) {
    return note(context_.console.style().line(
        "note",
        "the Python agent did not load in the ranks, so --hang-timeout can't see them wait; "
        "--silence-timeout with --progress-pattern works without it"));
  }
  agent_timer_ = context_.loop.after(std::max(1.0, seen_->now() / 2), [this] { check_for_agent(); });
}

std::vector<pid_t> Attempt::find_ranks() const {
  std::vector<pid_t> pids = ranks_among(job_.processes(), seen_->ranks().live_ranks(), job_.pid());
  // A launcher that has started no rank yet would only die of the signal.
  if (pids.empty() && seen_->launch().launcher != Launcher::torchrun) pids.push_back(job_.pid());
  return pids;
}

}  // namespace gpurun
