#include "report/finding_json.hpp"

#include <cmath>

#include "base/secrets.hpp"

namespace gpurun {
namespace {

std::set<int> ranks_at(const Json& json, const char* key) {
  std::set<int> ranks;
  for (const Json& rank : json.value(key, Json::array())) ranks.insert(integer_from(rank));
  return ranks;
}

Strings masked_lines(Strings lines) {
  for (auto& line : lines) line = masked(line);
  return lines;
}

}  // namespace

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json rounded(double seconds) { return std::round(seconds * 1000) / 1000; }

Json json_of(const std::vector<Correction>& corrections) {
  Json all = Json::array();
  for (const auto& correction : corrections) {
    Json env = Json::object();
    for (const auto& [name, value] : correction.env)
      env[name] = value ? Json(masked_value(name, *value)) : Json();
    // With one variable, `from` and `to` are its values.
    const std::string variable = correction.env.size() == 1 ? correction.env.begin()->first : "";
    all.push_back({{"id", correction.id},
                   {"class", name_of(correction.risk)},
                   {"from", or_null(masked_value(variable, correction.from))},
                   {"to", or_null(masked_value(variable, correction.to))},
                   {"env", env},
                   {"description", or_null(masked(correction.description))},
                   {"host", or_null(correction.host)}});
  }
  return all;
}

Json json_of(const Finding& finding) {
  Json evidence = Json::array();
  for (const auto& item : finding.evidence) {
    evidence.push_back({{"source", masked(item.source)},
                        {"line", item.line > 0 ? Json(item.line) : Json()},
                        {"text", masked(item.text)}});
  }
  return {{"id", finding.cause},
          {"rank", finding.rank ? Json(*finding.rank) : Json()},
          {"host", or_null(finding.host)},
          {"summary", masked(finding.summary)},
          {"evidence", evidence},
          {"advice", masked_lines(finding.advice)},
          {"frame", or_null(masked(finding.frame))},
          {"notes", masked_lines(finding.notes)},
          {"details", masked_lines(finding.details)},
          {"also_ranks", finding.also_ranks.as_set()},
          {"victims", finding.victims},
          {"corrections", json_of(finding.corrections)},
          {"seconds", finding.time > 0 ? rounded(finding.time) : Json()}};
}

int integer_from(const Json& json) {
  constexpr double largest = 1e9;
  if (!json.is_number_integer() || std::abs(json.get<double>()) > largest)
    throw std::out_of_range("a whole number is expected");
  return json.get<int>();
}

std::string text_at(const Json& json, const char* key) {
  const auto found = json.find(key);
  return found == json.end() || found->is_null() ? "" : found->get<std::string>();
}

Json parse_shallow_json(std::string_view text) {
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    constexpr int deepest = 16;
    if (depth > deepest) throw std::out_of_range("it is nested too deeply");
    return true;
  });
}

std::vector<Correction> corrections_from(const Json& json) {
  std::vector<Correction> corrections;
  for (const Json& item : json) {
    Correction correction{item.at("id"),
                          correction_class_named(text_at(item, "class")),
                          text_at(item, "from"),
                          text_at(item, "to"),
                          {},
                          text_at(item, "description"),
                          text_at(item, "host")};
    const Json env = item.value("env", Json::object());
    for (const auto& [name, value] : env.items())
      correction.env[name] = value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
    corrections.push_back(std::move(correction));
  }
  return corrections;
}

Finding finding_from(const Json& json) {
  Finding finding{.cause = json.at("id"),
                  .summary = text_at(json, "summary"),
                  .host = text_at(json, "host"),
                  .frame = text_at(json, "frame"),
                  .notes = json.value("notes", Strings()),
                  .details = json.value("details", Strings()),
                  .advice = json.value("advice", Strings()),
                  .corrections = corrections_from(json.value("corrections", Json::array())),
                  .also_ranks = RankSet(ranks_at(json, "also_ranks")),
                  .victims = ranks_at(json, "victims")};
  if (const Json rank = json.value("rank", Json()); !rank.is_null()) finding.rank = integer_from(rank);
  if (const Json time = json.value("seconds", Json()); !time.is_null()) finding.time = time;
  for (const Json& item : json.value("evidence", Json::array())) {
    const Json line = item.value("line", Json());
    finding.evidence.push_back({text_at(item, "source"),
                                line.is_number_unsigned() ? line.get<std::uint64_t>() : 0,
                                text_at(item, "text")});
  }
  return finding;
}

}  // namespace gpurun
