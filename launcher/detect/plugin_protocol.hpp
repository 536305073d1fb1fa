#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "model/event.hpp"

namespace gpurun {

/// What a plugin's host process tells gpurun. Both directions are lines of JSON.
struct HostMessage {
  enum class Kind {
    described,  ///< `words` are the name, then the causes and the corrections, each joined by commas.
    watch,      ///< `words` holds the pattern.
    finding,
    wake,     ///< `words` holds the seconds.
    request,  ///< `words` are the name and the argument.
    failed,   ///< `words` holds the reason; the host leaves.
    busy,     ///< The host, not the plugin, is taking the time.
    done,     ///< The plugin has returned from `create` or from an event.
  };
  Kind kind = Kind::done;
  Strings words;
  Finding finding;
};

std::string encode(const Event& event);
std::string encode(const HostMessage& message);
/// Nothing for a garbled line.
std::optional<Event> decode_event(std::string_view line);
std::optional<HostMessage> decode_host_message(std::string_view line);

}  // namespace gpurun
