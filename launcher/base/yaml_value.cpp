#include "base/yaml_value.hpp"

#include <algorithm>
#include <set>

#include "base/duration.hpp"
#include "base/files.hpp"

namespace gpurun {
namespace {

constexpr std::size_t max_yaml_bytes = 1U << 20U;

}  // namespace

YamlValue YamlValue::load(const std::string& path) {
  const auto text = read_file(path, max_yaml_bytes + 1);
  if (!text) throw UserError(fmt::format("cannot read {}: {}", path, errno_text()));
  if (text->size() > max_yaml_bytes)
    throw UserError(fmt::format("{} is larger than the limit of 1 MiB", path));
  return parse(*text, path);
}

YamlValue YamlValue::parse(const std::string& text, const std::string& file_name) {
  return {parse_yaml(text, file_name), {file_name, 1, 1}};
}

YamlValue YamlValue::word(const std::string& text, const std::string& origin_name) {
  return {std::make_shared<YamlNode>(YamlNode{.kind = YamlNode::Kind::scalar, .text = text}), {origin_name}};
}

YamlValue YamlValue::child(std::size_t index, const Origin& fallback) const {
  const auto& node = node_->items[index];
  // yaml-cpp places a missing value on the line after its key.
  if (node->kind == YamlNode::Kind::null) return {node, fallback};
  return {node, {origin_.name, node->line, node->column}};
}

void YamlValue::reject(const std::string& fact, const std::string& help) const {
  throw UserError(fact, help, origin_);
}

bool YamlValue::is_null() const { return node_->kind == YamlNode::Kind::null; }
bool YamlValue::is_list() const { return node_->kind == YamlNode::Kind::list; }

std::string YamlValue::text() const {
  if (is_null()) reject("a value is missing here");
  if (node_->kind != YamlNode::Kind::scalar) reject("expected a single value here, not a list or a mapping");
  const std::string& scalar = node_->text;
  if (node_->is_unquoted && (scalar.starts_with("\u201C") || scalar.starts_with("\u2018"))) {
    reject("curly quotes would become part of this value", "use straight quotes");
  }
  return scalar;
}

std::string YamlValue::line() const {
  std::string written = text();
  written.erase(written.find_last_not_of('\n') + 1);
  if (contains(written, "\n")) {
    reject("this value has a line break in it, but stands for a single line",
           "write it on one line; a pattern is tried on each line of output by itself");
  }
  if (origin_.line > 0 && !is_utf8(written))
    reject("this value is not valid UTF-8", "save the file as UTF-8");
  return written;
}

std::string YamlValue::keyword() const { return replace_all(to_lower(trim(text())), "_", "-"); }

std::string YamlValue::choice(const std::string& what, const Strings& choices) const {
  std::string word = keyword();
  if (std::ranges::find(choices, word) == choices.end()) {
    reject(fmt::format("unknown {} `{}`", what, text()), suggest(what, word, choices));
  }
  return word;
}

bool YamlValue::boolean() const {
  const std::string word = keyword();
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  reject(fmt::format("`{}` is neither true nor false", text()), suggest("value", word, {"true", "false"}));
}

int YamlValue::integer(int least) const {
  const auto number = to_int(trim(text()));
  if (!number || *number < least) reject(fmt::format("`{}` is not a whole number from {} up", text(), least));
  return *number;
}

double YamlValue::duration() const {
  const std::string written = text();
  if (const auto seconds = parse_duration(written)) return *seconds;
  reject(fmt::format("`{}` is not a duration", written), duration_help(written));
}

std::vector<YamlValue> YamlValue::list() const {
  if (is_null()) return {};
  if (!is_list()) return {*this};
  std::vector<YamlValue> items;
  items.reserve(node_->items.size());
  for (std::size_t index = 0; index < node_->items.size(); ++index) items.push_back(child(index, origin_));
  return items;
}

Strings YamlValue::texts() const {
  Strings all;
  for (const auto& item : list()) all.push_back(item.text());
  return all;
}

YamlValue::Entries YamlValue::entries() const {
  if (is_null()) return {};
  if (node_->kind != YamlNode::Kind::mapping)
    reject("expected `key: value` pairs here", "a colon needs a space after it");
  Entries all;
  std::set<std::string> seen;
  std::vector<YamlValue> merged;
  for (std::size_t index = 0; index + 1 < node_->items.size(); index += 2) {
    const YamlValue key = child(index, origin_);
    if (key.node_->is_unquoted && key.text() == "<<") {
      std::ranges::copy(child(index + 1, key.origin_).list(), std::back_inserter(merged));
      continue;
    }
    if (!seen.insert(key.text()).second)
      key.reject(fmt::format("`{}` is given twice", key.text()), "remove one");
    all.emplace_back(key, child(index + 1, key.origin_));
  }
  for (const YamlValue& mapping : merged) {
    for (auto& entry : mapping.entries()) {
      if (seen.insert(entry.first.text()).second) all.push_back(std::move(entry));
    }
  }
  return all;
}

std::string variable_name(const YamlValue& key) {
  std::string name = key.text();
  const auto fits = [](char c) { return is_alnum(c) || contains("_.-", {&c, 1}); };
  if (name.empty() || is_digit(name[0]) || name[0] == '-' || !std::ranges::all_of(name, fits))
    key.reject(fmt::format("`{}` is no variable name", name),
               "write NAME: value, with a space after the colon");
  return name;
}

void check_format_version(const YamlValue& version) {
  if (version.integer(1) != 1) {
    version.reject(fmt::format("this gpurun reads format version 1, not {}", version.text()),
                   "upgrade gpurun");
  }
}

}  // namespace gpurun
