#include "remote/protocol.hpp"

#include "detect/plugin_protocol.hpp"

namespace gpurun {

std::string HeadAddress::spelled() const {
  return join(Strings{token, slurm_job, host, join(ports, ","), program, key_file}, ":");
}

std::optional<HeadAddress> HeadAddress::read(std::string_view text) {
  Strings parts;
  for (std::size_t colon = 0; parts.size() < 5 && (colon = text.find(':')) != std::string_view::npos;) {
    parts.emplace_back(text.substr(0, colon));
    text.remove_prefix(colon + 1);
  }
  if (parts.size() < 5 || parts[2].empty() || parts[3].empty() || text.empty()) return std::nullopt;
  return HeadAddress{parts[0], parts[1], parts[2], split(parts[3], ','), parts[4], std::string(text)};
}

Strings pack(const std::vector<Event>& records) {
  constexpr std::size_t longest_line = 250'000;
  Strings lines;
  for (const Event& record : records) {
    std::string text = encode(record);
    if (text.size() > longest_line) continue;
    text.back() = '\t';  // JSON has no tab of its own.
    if (lines.empty() || lines.back().size() + text.size() > longest_line) lines.emplace_back();
    lines.back() += text;
  }
  return lines;
}

std::vector<Event> unpack(std::string_view line) {
  std::vector<Event> records;
  for (const auto& text : split(line, '\t')) {
    if (auto record = decode_event(text)) records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace gpurun
