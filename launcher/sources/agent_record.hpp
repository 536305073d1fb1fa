#pragma once

#include "model/observation.hpp"

namespace gpurun {

/// A line is a JSON object of strings whose "kind" names the record, or faulthandler's, which becomes a
/// "dump" record. `sender` holds what the connection's earlier records said of it. Nothing for a garbled
/// line.
std::optional<Event> read_agent_line(const std::string& line, Event& sender);

/// Types a record from a process of this host. The caller adds the time.
Observation observation_of(Event record);

}  // namespace gpurun
