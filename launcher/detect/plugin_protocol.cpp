#include "detect/plugin_protocol.hpp"

#include "model/finding_json.hpp"

namespace gpurun {
namespace {

std::optional<int> known(const Json& number) {
  return number < 0 ? std::nullopt : std::optional(number.get<int>());
}

}  // namespace

std::string encode(const Event& event) {
  return spell_json({event.kind, event.time, event.text, event.watch, event.rank.value_or(-1),
                     event.pid.value_or(-1), event.host, event.fields}) +
         "\n";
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
  const bool has_finding = message.kind == HostMessage::Kind::finding;
  return spell_json({message.kind, message.words, has_finding ? whole_json_of(message.finding) : Json()}) +
         "\n";
}

std::optional<HostMessage> decode_host_message(std::string_view line) {
  try {
    const Json flat = Json::parse(line);
    HostMessage message{flat.at(0), flat.at(1),
                        flat.at(2).is_null() ? Finding() : whole_finding_from(flat.at(2))};
    message.words.resize(3);
    return message;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace gpurun
