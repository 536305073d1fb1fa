#include "views/json_report.hpp"

#include "base/error.hpp"
#include "base/secrets.hpp"
#include "model/finding_json.hpp"
#include "model/ledger.hpp"

namespace gpurun {
namespace {

constexpr int schema_version = 1;

Json cause_or_null(const std::optional<Finding>& cause) { return cause ? json_of(masked(*cause)) : Json(); }
Json time_or_null(const std::optional<double>& time) { return time ? rounded(*time) : Json(); }

std::optional<double> time_at(const Json& json, const char* key) {
  const Json time = json.value(key, Json());
  return time.is_null() ? std::nullopt : std::optional(time.get<double>());
}

Json attempt_json(const AttemptRecord& attempt) {
  Json ranks = Json::array();
  for (const RankRecord& rank : attempt.ranks) {
    ranks.push_back({{"rank", rank.rank},
                     {"host", or_null(rank.host)},
                     {"started", rounded(rank.started)},
                     {"met", time_or_null(rank.met)},
                     {"training", time_or_null(rank.training)},
                     {"ended", time_or_null(rank.ended)},
                     {"exited_cleanly", rank.exited_cleanly},
                     {"waiting", time_or_null(rank.waiting)}});
  }
  Json gpus = Json::array();
  for (const GpuRecord& gpu : attempt.gpus)
    gpus.push_back(
        {{"index", gpu.index}, {"name", gpu.name}, {"uuid", gpu.uuid}, {"fault", or_null(gpu.fault)}});
  Json checkpoints = Json::array();
  for (const Checkpoint& saved : attempt.checkpoints.saved) {
    checkpoints.push_back({{"path", masked(saved.path)},
                           {"step", nullable(saved.step)},
                           {"started", rounded(saved.started)},
                           {"finished", time_or_null(saved.finished)},
                           {"by_pattern", saved.is_by_pattern}});
  }
  const auto& loaded = attempt.checkpoints.loaded;
  Json step_times = Json::array();
  for (const auto& [time, step, seconds] : attempt.steps.points)
    step_times.push_back({{"time", rounded(time)}, {"step", step}, {"seconds", seconds}});
  return {{"number", attempt.number},
          {"seconds", rounded(attempt.seconds)},
          {"exit_code", attempt.exit_code},
          {"cause", cause_or_null(attempt.diagnosis.cause)},
          {"corrections", json_of(masked(attempt.corrections))},
          {"action", or_null(masked(attempt.action))},
          {"started", rounded(attempt.started)},
          {"ranks", ranks},
          {"gpus", gpus},
          {"steps", nullable(attempt.steps.count)},
          {"last_step", attempt.steps.count ? rounded(attempt.steps.last_at) : Json()},
          {"step_seconds", nullable(attempt.steps.seconds)},
          {"step_times", step_times},
          {"training", time_or_null(attempt.training)},
          {"stalled_seconds", rounded(attempt.stalled)},
          {"checkpoints", checkpoints},
          {"checkpoint_count", attempt.checkpoints.count},
          {"checkpoint_seconds", rounded(attempt.checkpoints.seconds)},
          {"loaded", loaded ? Json{{"path", masked(loaded->path)}, {"modified", loaded->modified}} : Json()}};
}

AttemptRecord attempt_from(const Json& json) {
  AttemptRecord attempt{.number = integer_from(json.at("number")),
                        .seconds = json.at("seconds"),
                        .exit_code = integer_from(json.at("exit_code")),
                        .corrections = corrections_from(json.at("corrections")),
                        .action = text_at(json, "action"),
                        .started = time_at(json, "started").value_or(0)};
  if (!json.at("cause").is_null()) attempt.diagnosis.cause = finding_from(json["cause"]);
  for (const Json& rank : json.value("ranks", Json::array())) {
    attempt.ranks.push_back({integer_from(rank.at("rank")), text_at(rank, "host"), rank.at("started"),
                             time_at(rank, "met"), time_at(rank, "training"), time_at(rank, "ended"),
                             rank.at("exited_cleanly"), time_at(rank, "waiting")});
  }
  if (const Json steps = json.value("steps", Json()); !steps.is_null())
    attempt.steps.count = steps.get<long>();
  attempt.training = time_at(json, "training");
  attempt.stalled = time_at(json, "stalled_seconds").value_or(0);
  for (const Json& saved : json.value("checkpoints", Json::array())) {
    attempt.checkpoints.saved.push_back(
        {.path = saved.at("path"),
         .step = saved.at("step").is_null() ? std::nullopt : std::optional(saved["step"].get<long>()),
         .started = saved.at("started"),
         .finished = time_at(saved, "finished"),
         .is_by_pattern = saved.at("by_pattern")});
  }
  attempt.checkpoints.count = integer_from(json.value("checkpoint_count", Json(0)));
  attempt.checkpoints.seconds = time_at(json, "checkpoint_seconds").value_or(0);
  if (const Json loaded = json.value("loaded", Json()); !loaded.is_null())
    attempt.checkpoints.loaded = {loaded.at("path"), loaded.at("modified")};
  attempt.steps.last_at = time_at(json, "last_step").value_or(0);
  attempt.steps.seconds = time_at(json, "step_seconds");
  for (const Json& point : json.value("step_times", Json::array()))
    attempt.steps.points.push_back({point.at("time"), point.at("step"), point.at("seconds")});
  for (const Json& gpu : json.value("gpus", Json::array()))
    attempt.gpus.push_back(
        {integer_from(gpu.at("index")), gpu.at("name"), gpu.at("uuid"), text_at(gpu, "fault")});
  return attempt;
}

std::string text_of(const Json& report) { return spell_json(report, 2) + "\n"; }

}  // namespace

RunRecord run_from(const Json& json) {
  if (json.at("schema") != schema_version) throw std::out_of_range("a later release of gpurun wrote it");
  const auto* const outcome = std::ranges::find(outcome_names, text_at(json, "outcome"));
  if (outcome == outcome_names.end()) throw std::out_of_range("it is not the report of a run");
  RunRecord run{.command = json.at("command"),
                .exit_code = integer_from(json.at("exit_code")),
                .outcome = static_cast<Outcome>(outcome - outcome_names.begin()),
                .id = text_at(json, "id"),
                .host = text_at(json, "host"),
                .folder = text_at(json, "folder"),
                .slurm_job = text_at(json, "slurm_job"),
                .slurm_restarts = integer_from(json.value("slurm_restarts", Json(0))),
                .next_time = text_at(json, "next_time"),
                .pid = integer_from(json.value("pid", Json(0))),
                .slurm_task = text_at(json, "slurm_task")};
  if (const Json member = json.value("member", Json()); !member.is_null()) run.member = integer_from(member);
  if (const Json budget = json.value("budget", Json()); !budget.is_null()) {
    run.budget = {integer_from(budget.at("attempts")), integer_from(budget.at("other_starts")),
                  budget.at("granted").get<std::map<std::size_t, int>>()};
  }
  for (const Json& attempt : json.at("attempts")) run.attempts.push_back(attempt_from(attempt));
  if (run.attempts.empty() || run.command.empty()) throw std::out_of_range("it has no command or no attempt");
  for (const Json& finding : json.at("findings")) {
    const auto attempt = std::ranges::find(run.attempts, finding.value("attempt", 0), &AttemptRecord::number);
    (attempt == run.attempts.end() ? run.attempts.back() : *attempt)
        .diagnosis.findings.push_back(finding_from(finding));
  }
  return run;
}

std::string json_report(const Diagnosis& diagnosis, const LogEnd& end) {
  Json findings = Json::array();
  for (const auto& finding : diagnosis.findings) findings.push_back(json_of(masked(finding)));
  const Json line{{"source", masked(end.line.source)}, {"line", end.line.line}, {"text", end.line.text}};
  return text_of({{"schema", schema_version},
                  {"cause", cause_or_null(diagnosis.cause)},
                  {"findings", findings},
                  {"ending", diagnosis.cause    ? "failed"
                             : end.has_finished ? "finished"
                                                : "stops"},
                  {"last_line", diagnosis.cause ? Json() : line}});
}

std::string json_check_report(const std::vector<Finding>& findings, bool fit) {
  Json all = Json::array();
  for (const auto& finding : findings) {
    all.push_back(json_of(masked(finding)));
    all.back()["severity"] = finding.role == Role::hint ? "warning" : "error";
  }
  return text_of({{"schema", schema_version}, {"fit", fit}, {"findings", all}});
}

std::string json_report(const std::vector<FileTargets>& files) {
  Json all = Json::array();
  for (const auto& file : files) {
    all.push_back({{"path", file.path}, {"sass", file.sass}, {"ptx", file.ptx}});
    if (file.runs) all.back()["runs"] = *file.runs;
  }
  return text_of({{"files", all}});
}

Json json_of(const RunRecord& run) {
  Json findings = Json::array();
  Json attempts = Json::array();
  for (const auto& attempt : run.attempts) {
    for (const auto& finding : attempt.diagnosis.findings) {
      findings.push_back(json_of(masked(finding)));
      findings.back()["attempt"] = attempt.number;
    }
    attempts.push_back(attempt_json(attempt));
  }
  const Ledger ledger = ledger_of(run);
  Json time{{"total", rounded(ledger.total)}};
  for (const auto& [name, seconds] : ledger.parts()) time[name] = rounded(seconds);
  const AttemptRecord* const failure = run.last_failure();
  return {{"schema", schema_version},
          {"command", masked_command(run.command)},
          {"exit_code", run.exit_code},
          {"outcome", name_of(run.outcome)},
          {"cause", failure == nullptr ? Json() : cause_or_null(failure->diagnosis.cause)},
          {"findings", findings},
          {"attempts", attempts},
          {"id", or_null(run.id)},
          {"host", or_null(run.host)},
          {"folder", or_null(masked(run.folder))},
          {"slurm_job", or_null(run.slurm_job)},
          {"slurm_restarts", run.slurm_restarts},
          {"member", nullable(run.member)},
          {"budget",
           {{"attempts", run.budget.attempts},
            {"other_starts", run.budget.other_starts},
            {"granted", run.budget.granted}}},
          {"next_time", or_null(masked(run.next_time))},
          {"time", time},
          {"goodput", time_or_null(ledger.goodput())},
          {"pid", run.pid},
          {"slurm_task", or_null(run.slurm_task)}};
}

std::string json_report(const RunRecord& run) { return text_of(json_of(run)); }

std::string json_history(const std::vector<Status>& runs, const std::map<std::string, int>& totals) {
  Json all = Json::array();
  for (const Status& status : runs) {
    const RunRecord& run = status.run;
    all.push_back({{"id", run.id},
                   {"started", rounded(run.attempts.at(0).started)},
                   {"command", masked_command(run.command)},
                   {"exit_code", run.exit_code},
                   {"outcome", name_of(run.outcome)},
                   {"cause", or_null(run.cause_id())},
                   {"state", name_of(status.state)},
                   {"seconds", rounded(run.seconds())},
                   {"attempts", run.attempts.back().number},
                   {"slurm_job", or_null(run.slurm_job)}});
  }
  return text_of({{"schema", schema_version}, {"runs", all}, {"totals", totals}});
}

RunRecord parse_report(std::string_view text, const std::string& name) {
  try {
    return run_from(parse_shallow_json(text));
  } catch (const Json::exception&) {
    throw UserError(fmt::format("{} is damaged, or is not the report of a run", name));
  } catch (const std::out_of_range& error) {
    throw UserError(fmt::format("cannot read {}: {}", name, error.what()));
  }
}

}  // namespace gpurun
