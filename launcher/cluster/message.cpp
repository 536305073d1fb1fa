#include "cluster/message.hpp"

#include <algorithm>
#include <array>

#include "base/secrets.hpp"
#include "model/finding_json.hpp"

namespace gpurun {
namespace {

constexpr auto kind_names =
    std::to_array<std::string_view>({"hello", "failed", "staying", "report", "done", "vote", "welcome",
                                     "refused", "end", "verdict", "go", "abort", "bye", "share"});
constexpr int protocol_version = 1;
constexpr std::size_t longest_message = 200'000;
constexpr std::size_t longest_text = 600;

void shorten(Strings& lines, std::size_t count) {
  lines.resize(std::min(lines.size(), count));
  for (auto& line : lines) line = printable(line, longest_text);
}

Finding shortened(Finding cause) {
  constexpr std::size_t few = 8;
  constexpr std::size_t many = 60;
  constexpr std::size_t most_ranks = 4096;
  cause.summary = printable(cause.summary, longest_text);
  cause.frame = printable(cause.frame, longest_text);
  cause.evidence.resize(std::min(cause.evidence.size(), few));
  for (auto& evidence : cause.evidence) evidence.text = printable(evidence.text);
  shorten(cause.notes, few);
  shorten(cause.advice, few);
  shorten(cause.details, many);
  for (RankSet* ranks : {&cause.also_ranks, &cause.victims})
    ranks->erase(ranks->nth(std::min(ranks->size(), most_ranks)), ranks->end());
  cause.pids.clear();  // They mean nothing on another host.
  return cause;
}

Finding cause_from(const Json& json) {
  Finding cause = whole_finding_from(json);
  const auto is_id = [](char c) { return is_alnum(c) || contains(".-_", {&c, 1}); };
  if (cause.cause.empty() || !std::ranges::all_of(cause.cause, is_id)) throw std::out_of_range("cause");
  return shortened(std::move(cause));
}

}  // namespace

std::string encode(const Message& message) {
  Json json{{"protocol", protocol_version}, {"kind", kind_names.at(static_cast<std::size_t>(message.kind))},
            {"attempt", message.attempt},   {"member", message.member},
            {"yes", message.yes},           {"age", message.age},
            {"host", message.host},         {"text", printable(message.text)},
            {"fields", message.fields}};
  if (message.cause) json["cause"] = whole_json_of(masked(shortened(*message.cause)));
  return spell_json(json);
}

std::optional<Message> decode_message(std::string_view line) {
  if (line.size() > longest_message) return std::nullopt;
  try {
    const Json json = parse_shallow_json(line);
    const auto* const kind = std::ranges::find(kind_names, json.at("kind").get<std::string>());
    if (json.at("protocol") != protocol_version || kind == kind_names.end()) return std::nullopt;
    Message message{static_cast<Message::Kind>(kind - kind_names.begin()),
                    integer_from(json.at("attempt")),
                    integer_from(json.at("member")),
                    json.at("yes"),
                    json.at("age"),
                    without_controls(json.at("host").get<std::string>().substr(0, longest_text)),
                    printable(json.at("text").get<std::string>()),
                    json.at("fields").get<Fields>()};
    if (json.contains("cause")) message.cause = cause_from(json["cause"]);
    return message;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace gpurun
