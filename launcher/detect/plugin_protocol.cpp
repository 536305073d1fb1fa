#include "detect/plugin_protocol.hpp"

#include <nlohmann/json.hpp>

namespace gpurun {
namespace {

using Json = nlohmann::json;

std::string line_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::optional<int> known(const Json& number) {
  return number < 0 ? std::nullopt : std::optional(number.get<int>());
}

Json flatten(const Finding& finding) {
  Json corrections = Json::array();
  for (const auto& correction : finding.corrections) {
    Json env = Json::object();
    for (const auto& [name, value] : correction.env) env[name] = value ? Json(*value) : Json();
    corrections.push_back(
        {correction.id, correction.risk, correction.from, correction.to, env, correction.description});
  }
  Strings evidence;
  for (const auto& line : finding.evidence) evidence.push_back(line.text);
  return {finding.cause,  finding.role,  finding.urgency, finding.summary, finding.rank.value_or(-1),
          finding.host,   finding.frame, evidence,        finding.notes,   finding.details,
          finding.advice, corrections,   finding.pids};
}

Finding inflate(const Json& flat) {
  Finding finding{.cause = flat.at(0),
                  .role = flat.at(1),
                  .urgency = flat.at(2),
                  .summary = flat.at(3),
                  .rank = known(flat.at(4)),
                  .host = flat.at(5),
                  .pids = flat.at(12),
                  .frame = flat.at(6),
                  .notes = flat.at(8),
                  .details = flat.at(9),
                  .advice = flat.at(10)};
  for (const auto& text : flat.at(7)) finding.evidence.push_back({.text = text});
  for (const auto& item : flat.at(11)) {
    Correction correction{.id = item.at(0),
                          .risk = item.at(1),
                          .from = item.at(2),
                          .to = item.at(3),
                          .description = item.at(5)};
    for (const auto& [name, value] : item.at(4).items()) {
      correction.env[name] = value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
    }
    finding.corrections.push_back(std::move(correction));
  }
  return finding;
}

}  // namespace

std::string encode(const Event& event) {
  return line_of({event.kind, event.time, event.text, event.watch, event.rank.value_or(-1),
                  event.pid.value_or(-1), event.host, event.fields});
}

std::optional<Event> decode_event(std::string_view line) {
  try {
    const Json flat = Json::parse(line);
    return Event{flat.at(0),        flat.at(1),        flat.at(2), flat.at(3),
                 known(flat.at(4)), known(flat.at(5)), flat.at(6), flat.at(7)};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string encode(const HostMessage& message) {
  return line_of({message.kind, message.words,
                  message.kind == HostMessage::Kind::finding ? flatten(message.finding) : Json()});
}

std::optional<HostMessage> decode_host_message(std::string_view line) {
  try {
    const Json flat = Json::parse(line);
    HostMessage message{flat.at(0), flat.at(1), flat.at(2).is_null() ? Finding() : inflate(flat.at(2))};
    message.words.resize(3);
    return message;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace gpurun
