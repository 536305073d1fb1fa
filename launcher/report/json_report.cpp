#include "report/json_report.hpp"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace gpurun {
namespace {

using Json = nlohmann::ordered_json;
constexpr int schema_version = 1;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const std::vector<Correction>& corrections) {
  Json all = Json::array();
  for (const auto& correction : corrections) {
    Json env = Json::object();
    for (const auto& [name, value] : correction.env) env[name] = value ? Json(*value) : Json();
    all.push_back({{"id", correction.id},
                   {"class", name_of(correction.risk)},
                   {"from", or_null(correction.from)},
                   {"to", or_null(correction.to)},
                   {"env", env}});
  }
  return all;
}

Json json_of(const Finding& finding) {
  Json evidence = Json::array();
  for (const auto& item : finding.evidence) {
    evidence.push_back(
        {{"source", item.source}, {"line", item.line > 0 ? Json(item.line) : Json()}, {"text", item.text}});
  }
  return {{"id", finding.cause},
          {"rank", finding.rank ? Json(*finding.rank) : Json()},
          {"host", or_null(finding.host)},
          {"summary", finding.summary},
          {"evidence", evidence},
          {"advice", finding.advice},
          {"frame", or_null(finding.frame)},
          {"notes", finding.notes},
          {"details", finding.details},
          {"also_ranks", finding.also_ranks},
          {"victims", finding.victims},
          {"corrections", json_of(finding.corrections)}};
}

Json json_of(const std::optional<Finding>& cause) { return cause ? json_of(*cause) : Json(); }

std::string text_of(const Json& report) {
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string json_report(const Diagnosis& diagnosis) {
  Json findings = Json::array();
  for (const auto& finding : diagnosis.findings) findings.push_back(json_of(finding));
  return text_of({{"schema", schema_version}, {"cause", json_of(diagnosis.cause)}, {"findings", findings}});
}

std::string json_check_report(const std::vector<Finding>& findings, bool fit) {
  Json all = Json::array();
  for (const auto& finding : findings) {
    all.push_back(json_of(finding));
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

std::string json_report(const RunRecord& run) {
  constexpr std::array outcomes{"running", "succeeded", "repaired", "failed", "killed", "interrupted"};
  Json cause;
  Json findings = Json::array();
  Json attempts = Json::array();
  for (const auto& attempt : run.attempts) {
    if (attempt.diagnosis.cause) cause = json_of(attempt.diagnosis.cause);
    for (const auto& finding : attempt.diagnosis.findings) {
      findings.push_back(json_of(finding));
      findings.back()["attempt"] = attempt.number;
    }
    attempts.push_back({{"number", attempt.number},
                        {"seconds", std::round(attempt.seconds * 1000) / 1000},
                        {"exit_code", attempt.exit_code},
                        {"cause", json_of(attempt.diagnosis.cause)},
                        {"corrections", json_of(attempt.corrections)},
                        {"action", or_null(attempt.action)}});
  }
  return text_of({{"schema", schema_version},
                  {"command", run.command},
                  {"exit_code", run.exit_code},
                  {"outcome", outcomes.at(static_cast<std::size_t>(run.outcome))},
                  {"cause", cause},
                  {"findings", findings},
                  {"attempts", attempts}});
}

}  // namespace gpurun
