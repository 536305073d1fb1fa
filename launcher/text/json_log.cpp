#include "text/json_log.hpp"

#include <istream>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "text/pattern.hpp"

namespace gpurun {
namespace {

using OnText = std::function<void(std::string_view)>;
constexpr std::size_t longest_record = 1U << 20U;

class BlockStream final : public std::streambuf {
 public:
  BlockStream(std::string_view first, const NextBlock& next_block) : next_block_(next_block) { hold(first); }

 private:
  void hold(std::string_view block) {
    block_ = block;
    setg(block_.data(), block_.data(), block_.data() + block_.size());
  }

  int_type underflow() override {
    hold(next_block_());
    return block_.empty() ? traits_type::eof() : traits_type::to_int_type(block_[0]);
  }

  const NextBlock& next_block_;
  std::string block_;
};

bool is_notebook(std::string_view start) {
  static const Pattern cells(R"re((?s)^[^{\w]*\{\s*"(?:cells|nbformat|metadata)"\s*:.*"cell_type"\s*:)re");
  return contains(start.substr(0, 8), "{") && cells.find(start).has_value();
}

/// Keeps no values, since a notebook's pictures may be large.
bool read_notebook(std::istream& notebook, const OnText& on_text) {
  using Json = nlohmann::json;
  // Of cells[].outputs[], and of the keys in one output.
  constexpr int output_depth = 4;
  constexpr int field_depth = 5;
  std::string field;
  bool is_in_line = false;
  const auto on_part = [&](int depth, Json::parse_event_t event, Json& part) {
    if (event == Json::parse_event_t::key && depth <= field_depth) field = depth == field_depth ? part : "";
    const bool is_text = event == Json::parse_event_t::value && part.is_string();
    if (is_text && (field == "text" || field == "traceback")) {
      on_text(part.get_ref<const std::string&>());
      is_in_line = !part.get_ref<const std::string&>().ends_with('\n');
    }
    if (is_in_line && (field == "traceback" || depth <= output_depth)) {
      on_text("\n");
      is_in_line = false;
    }
    return event != Json::parse_event_t::value;
  };
  return !Json::parse(notebook, on_part, false).is_discarded();
}

/// What the job printed, with its line end; nothing if the line is no collector's record.
std::optional<std::string> text_in_record(std::string_view line) {
  const auto record = nlohmann::json::parse(line, nullptr, false);
  if (!record.is_object()) return std::nullopt;
  for (const std::string key : {"log", "MESSAGE", "textPayload", "message"}) {
    if (!record.contains(key) || !record[key].is_string()) continue;
    // A program's own logger puts the level, and a traceback, in fields of their own.
    std::string text;
    for (const char* level : {"level", "levelname"}) {
      if (record.contains(level) && record[level].is_string())
        text = to_upper(record[level].get<std::string>()) + " ";
    }
    text += record[key];
    for (const auto& [name, value] : record.items()) {
      if (name != key && value.is_string() && contains(value.get_ref<const std::string&>(), "\n"))
        text += "\n" + value.get<std::string>();
    }
    return text.ends_with('\n') ? text : text + "\n";
  }
  return std::nullopt;
}

void read_records(std::string_view block, const NextBlock& next_block, const OnText& on_text) {
  std::string lines;
  for (bool is_last = false; !is_last; block = is_last ? "" : next_block()) {
    is_last = block.empty();
    lines += is_last && !lines.empty() ? "\n" : block;
    std::string text;
    std::size_t start = 0;
    for (auto end = lines.find('\n'); end != std::string::npos; end = lines.find('\n', start)) {
      const std::string_view line = std::string_view(lines).substr(start, end + 1 - start);
      text += text_in_record(line).value_or(std::string(line));
      start = end + 1;
    }
    lines.erase(0, start);
    if (lines.size() > longest_record) text += std::exchange(lines, {});
    on_text(text);
  }
}

}  // namespace

bool read_printed_text(const NextBlock& next_block, const OnText& on_text) {
  std::string_view block = next_block();
  if (is_notebook(block)) {
    BlockStream blocks(block, next_block);
    std::istream notebook(&blocks);
    return read_notebook(notebook, on_text);
  }
  // A log that was cut from a longer one may start inside a record.
  const std::size_t first_end = std::min(block.find('\n'), block.size());
  const std::string_view rest = trim(block.substr(first_end));
  if (text_in_record(block.substr(0, first_end)) || text_in_record(rest.substr(0, rest.find('\n')))) {
    read_records(block, next_block, on_text);
    return true;
  }
  for (; !block.empty(); block = next_block()) on_text(block);
  return true;
}

}  // namespace gpurun
