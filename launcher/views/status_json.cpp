#include "views/status_json.hpp"

#include "base/error.hpp"
#include "base/secrets.hpp"
#include "views/json_report.hpp"

namespace gpurun {
namespace {

template <typename Value>
std::optional<Value> optional_at(const Json& json, const char* key) {
  const auto found = json.find(key);
  return found == json.end() || found->is_null() ? std::nullopt : std::optional(found->get<Value>());
}

}  // namespace

std::string json_status(const Status& status, int indent) {
  // Most ranks stand on a few lines, and masking takes time.
  Fields frames;
  Json ranks = Json::array();
  for (const RankStatus& rank : status.ranks) {
    if (!frames.contains(rank.frame)) frames[rank.frame] = masked(rank.frame);
    Json phases = Json::object();
    for (const auto& [phase, share] : rank.phases) phases[phase] = rounded(share);
    ranks.push_back({{"rank", nullable(rank.rank)},
                     {"host", or_null(rank.host)},
                     {"step", nullable(rank.step)},
                     {"state", rank.state},
                     {"frame", or_null(frames[rank.frame])},
                     {"waiting", rank.waiting ? rounded(*rank.waiting) : Json()},
                     {"phases", std::move(phases)},
                     {"gpu", or_null(rank.gpu)}});
  }
  const AttemptRecord& attempt = status.attempt();
  Json findings = Json::array();
  if (attempt.diagnosis.cause) findings.push_back(json_of(masked(*attempt.diagnosis.cause)));
  for (const Finding& finding : attempt.diagnosis.findings) findings.push_back(json_of(masked(finding)));
  const Json report = json_of(status.run);
  const Json all{
      {"schema", 1},
      {"id", status.run.id},
      {"state", name_of(status.state)},
      {"attempt", attempt.number},
      {"step", nullable(attempt.steps.count)},
      {"step_seconds", nullable(attempt.steps.seconds)},
      {"step_age", attempt.steps.count
                       ? rounded(std::max(status.updated - attempt.started - attempt.steps.last_at, 0.0))
                       : Json()},
      {"stall", or_null(masked(status.stall))},
      {"updated", rounded(status.updated)},
      {"ranks", std::move(ranks)},
      {"findings", std::move(findings)},
      {"time", report["time"]},
      {"goodput", report["goodput"]},
      {"report", report}};
  return spell_json(all, indent) + "\n";
}

Status parse_status(std::string_view text, const std::string& name) try {
  const Json json = parse_shallow_json(text);
  const auto* const state = std::ranges::find(run_state_names, text_at(json, "state"));
  if (state == run_state_names.end()) throw std::out_of_range("state");
  Status status{.state = static_cast<RunState>(state - run_state_names.begin()),
                .run = run_from(json.at("report")),
                .stall = text_at(json, "stall"),
                .updated = json.at("updated")};
  for (const Json& rank : json.at("ranks")) {
    status.ranks.push_back({optional_at<int>(rank, "rank"), text_at(rank, "host"),
                            optional_at<long>(rank, "step"), text_at(rank, "state"), text_at(rank, "frame"),
                            optional_at<double>(rank, "waiting"),
                            rank.at("phases").get<std::map<std::string, double>>(), text_at(rank, "gpu")});
  }
  return status;
} catch (const std::exception&) {
  throw UserError(fmt::format("{} is damaged, or a later release of gpurun wrote it", name));
}

}  // namespace gpurun
