#include "agent/agent_record.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace gpurun {

std::optional<Event> read_agent_line(const std::string& line, Event& sender) {
  Fields fields{{"kind", "dump"}, {"line", line}};
  if (line.starts_with('{')) {
    const auto record = nlohmann::json::parse(line, nullptr, false);
    if (!record.is_object()) return std::nullopt;
    fields.clear();
    for (const auto& [key, value] : record.items()) {
      if (value.is_string()) fields[key] = value.get<std::string>();
    }
  }
  if (fields.contains("host")) sender.host = fields["host"];
  if (const auto rank = fields.contains("rank") ? to_int(fields["rank"]) : std::nullopt; rank >= 0)
    sender.rank = rank;
  Event event = sender;
  event.text = fields["kind"];
  event.fields = std::move(fields);
  return event;
}

}  // namespace gpurun
