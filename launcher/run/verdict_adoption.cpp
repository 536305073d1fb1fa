#include "run/verdict_adoption.hpp"

#include "base/files.hpp"
#include "cluster/shared_corrections.hpp"
#include "diagnosis/root_cause.hpp"

namespace gpurun {
namespace {

/// Those that need nothing from a line of the log.
std::vector<Correction> corrections_of_rules(const DetectorCatalog& catalog, const Finding& cause,
                                             const Fields& env) {
  std::vector<Correction> found;
  for (const Rule& rule : catalog.rules()) {
    if (rule.cause != cause.cause || rule.corrections.empty()) continue;
    // Without the pattern, which would fill the gaps with nothing.
    for (Correction& correction : Rule{.corrections = rule.corrections}.to_finding("", env).corrections) {
      const auto has_gap = [](const auto& edit) { return contains(edit.second.value_or(""), "{"); };
      if (std::ranges::none_of(correction.env, has_gap)) found.push_back(std::move(correction));
    }
  }
  return found;
}

Message report_of(const JobSpec& job, const AttemptResult& result) {
  Message report{
      .kind = Message::Kind::report, .yes = result.is_bound, .cause = result.record.diagnosis.cause};
  if (result.start_error != 0) {
    // Nothing can cure it, so nobody need wait for members that are late.
    report.cause = {
        .cause = "user.error",
        .urgency = Urgency::overdue,
        .summary = fmt::format("cannot run {}: {}", job.command[0], errno_text(result.start_error))};
  }
  if (!report.cause) return report;
  report.age = monotonic_now() - result.epoch - report.cause->time;
  if (job.env.contains("SLURMD_NODENAME") && report.cause->node.empty() &&
      !report.cause->reporter.is_bystander)
    report.cause->node = job.variable("SLURMD_NODENAME");
  return report;
}

}  // namespace

void adopt_verdict(const RunContext& context, const JobSpec& job, AttemptResult& result) {
  const std::string failed_member = context.team.failed_member();
  const Team::Verdict verdict = context.team.confer(report_of(job, result));
  if (result.start_error != 0) return;
  result.facts.why_others_stay = verdict.obstacle;
  Diagnosis& diagnosis = result.record.diagnosis;
  if (verdict.cause) {
    const std::optional<Finding> own = std::exchange(diagnosis.cause, verdict.cause);
    Finding& cause = *diagnosis.cause;
    cause.time = own ? own->time : result.record.seconds;
    cause.corrections = localise_corrections(cause, {job, own ? own->corrections : std::vector<Correction>(),
                                                     corrections_of_rules(context.catalog, cause, job.env),
                                                     context.team.interface(), verdict.is_own});
    if (!verdict.is_own) result.facts.why_not_startup = result.facts.why_not_at_start;
    if (own && !verdict.is_own) diagnosis.findings.push_back(*own);
  } else if (!diagnosis.cause) {
    diagnosis.cause = {.cause = "unknown",
                       .summary = fmt::format("the launcher of {} failed", failed_member)};
  }
  complete(*diagnosis.cause);
}

}  // namespace gpurun
