#include "model/finding_json.hpp"

#include <cmath>

#include "base/secrets.hpp"

namespace gpurun {
namespace {

RankSet ranks_at(const Json& json, const char* key) {
  RankSet ranks;
  for (const Json& rank : json.value(key, Json::array())) ranks.insert(integer_from(rank));
  return ranks;
}

template <typename Enum>
Enum enum_at(const Json& json, const char* key, Enum last) {
  const int number = integer_from(json.at(key));
  if (number < 0 || number > static_cast<int>(last)) throw std::out_of_range(key);
  return static_cast<Enum>(number);
}

}  // namespace

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json rounded(double seconds) { return std::round(seconds * 1000) / 1000; }

std::string spell_json(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::vector<Correction> masked(std::vector<Correction> corrections) {
  for (Correction& correction : corrections) {
    for (auto& [name, value] : correction.env) {
      if (value) value = masked_value(name, *value);
    }
    // With one variable, `from` and `to` are its values.
    const std::string variable = correction.env.size() == 1 ? correction.env.begin()->first : "";
    correction.from = masked_value(variable, correction.from);
    correction.to = masked_value(variable, correction.to);
    correction.description = masked(correction.description);
  }
  return corrections;
}

Finding masked(Finding finding) {
  for (std::string* text : {&finding.summary, &finding.frame}) *text = masked(*text);
  for (Strings* lines : {&finding.advice, &finding.notes, &finding.details}) {
    for (std::string& line : *lines) line = masked(line);
  }
  for (Evidence& item : finding.evidence) item = {masked(item.source), item.line, masked(item.text)};
  for (auto& [name, value] : finding.captures) value = masked(value);
  finding.corrections = masked(std::move(finding.corrections));
  return finding;
}

Json json_of(const std::vector<Correction>& corrections) {
  Json all = Json::array();
  for (const auto& correction : corrections) {
    Json env = Json::object();
    for (const auto& [name, value] : correction.env) env[name] = nullable(value);
    all.push_back({{"id", correction.id},
                   {"class", name_of(correction.risk)},
                   {"from", or_null(correction.from)},
                   {"to", or_null(correction.to)},
                   {"env", env},
                   {"description", or_null(correction.description)},
                   {"host", or_null(correction.host)}});
  }
  return all;
}

Json json_of(const Finding& finding) {
  Json evidence = Json::array();
  for (const auto& [source, line, text] : finding.evidence)
    evidence.push_back({{"source", source}, {"line", line > 0 ? Json(line) : Json()}, {"text", text}});
  return {{"id", finding.cause},
          {"rank", nullable(finding.rank)},
          {"host", or_null(finding.host)},
          {"summary", finding.summary},
          {"evidence", evidence},
          {"advice", finding.advice},
          {"frame", or_null(finding.frame)},
          {"notes", finding.notes},
          {"details", finding.details},
          {"also_ranks", finding.also_ranks},
          {"victims", finding.victims},
          {"corrections", json_of(finding.corrections)},
          {"seconds", finding.time > 0 ? rounded(finding.time) : Json()}};
}

Json whole_json_of(const Finding& finding) {
  Json json = json_of(finding);
  json.update({{"role", finding.role},
               {"urgency", finding.urgency},
               {"fatal", finding.fatal},
               {"explains", finding.explains},
               {"captures", finding.captures},
               {"pids", finding.pids},
               {"node", finding.node},
               {"bystander", finding.reporter.is_bystander}});
  return json;
}

Finding whole_finding_from(const Json& json) {
  Finding finding = finding_from(json);
  finding.role = enum_at(json, "role", Role::error);
  finding.urgency = enum_at(json, "urgency", Urgency::proof);
  json.at("fatal").get_to(finding.fatal);
  json.at("explains").get_to(finding.explains);
  json.at("captures").get_to(finding.captures);
  finding.pids = json.value("pids", std::vector<int>());
  finding.node = text_at(json, "node");
  finding.reporter.is_bystander = json.value("bystander", false);
  return finding;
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
                  .also_ranks = ranks_at(json, "also_ranks"),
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
