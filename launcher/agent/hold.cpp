#include "agent/hold.hpp"

#include <boost/algorithm/hex.hpp>

#include "base/text.hpp"

// Words and variables are bytes, and need not be text. Each ends in a NUL, and the whole travels in hex.

namespace gpurun {
namespace {

Strings unpack_words(const std::string& hex) {
  const std::string bytes = boost::algorithm::unhex(hex);
  Strings words;
  for (std::size_t start = 0, end = 0; (end = bytes.find('\0', start)) != std::string::npos; start = end + 1)
    words.push_back(bytes.substr(start, end - start));
  return words;
}

std::string pack_words(const Strings& words) { return boost::algorithm::hex(join(words, {"\0", 1}) + '\0'); }

}  // namespace

std::optional<seen::Hold> read_hold(const Event& record) {
  seen::Hold hold{.pid = record.pid.value_or(0),
                  .parent = to_int(record.field("parent")).value_or(0),
                  .status = to_int(record.field("status")).value_or(0)};
  try {
    hold.spec.command = unpack_words(record.field("command"));
    for (const auto& entry : unpack_words(record.field("env")))
      hold.spec.env.emplace(entry.substr(0, entry.find('=')), entry.substr(entry.find('=') + 1));
  } catch (const boost::algorithm::hex_decode_error&) {
    return std::nullopt;
  }
  for (const auto& input : split(record.field("inputs"), ' ')) {
    const std::size_t colon = input.find(':');
    hold.inputs[to_int(input.substr(0, colon)).value_or(-1)] =
        std::strtoull(input.c_str() + colon + 1, nullptr, 10);
  }
  if (hold.spec.command.empty()) return std::nullopt;
  return hold;
}

std::string spell_restart(const JobSpec& spec) {
  Strings variables;
  for (const auto& [name, value] : spec.env) variables.push_back(fmt::format("{}={}", name, value));
  return fmt::format("{} {}\n", pack_words(spec.command), pack_words(variables));
}

}  // namespace gpurun
