#include "base/yaml_value.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "base/duration.hpp"
#include "base/files.hpp"

namespace gpurun {
namespace {

constexpr std::size_t max_yaml_bytes = 1U << 20U;
constexpr std::size_t max_yaml_values = 200'000;
constexpr int max_yaml_depth = 16;

/// Aliases can make a small file stand for a huge or endless tree.
bool fits_limits(const YAML::Node& node, int depth, std::size_t& values) {
  if (++values > max_yaml_values || depth > max_yaml_depth) return false;
  if (!node.IsMap() && !node.IsSequence()) return true;
  return std::all_of(node.begin(), node.end(), [&](const auto& item) {
    return fits_limits(node.IsMap() ? item.second : YAML::Node(item), depth + 1, values);
  });
}

/// yaml-cpp reads a file with bare CR line ends as one line, and so a leading comment as all of it.
/// No-break spaces come with text pasted from a web page.
std::string with_plain_spacing(const std::string& text) {
  if (contains(text, {"\0", 1})) return text;  // UTF-16
  return replace_all(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n"), "\u00A0", " ");
}

}  // namespace

YamlValue::YamlValue(const YAML::Node& node, Origin origin)
    : node_(std::make_shared<YAML::Node>(node)), origin_(std::move(origin)) {}

YamlValue YamlValue::load(const std::string& path) {
  const auto text = read_file(path, max_yaml_bytes + 1);
  if (!text) throw UserError(cat("cannot read ", path, ": ", errno_text()));
  if (text->size() > max_yaml_bytes) throw UserError(cat(path, " is larger than the limit of 1 MiB"));
  return parse(*text, path);
}

YamlValue YamlValue::parse(const std::string& text, const std::string& file_name) {
  std::vector<YAML::Node> documents;
  try {
    documents = YAML::LoadAll(with_plain_spacing(text));
  } catch (const YAML::Exception& error) {
    throw UserError(cat("this is not valid YAML: ", error.msg),
                    "indent with spaces, and put a value with `*`, `:` or `#` in it in straight quotes",
                    {file_name, error.mark.line + 1, error.mark.column + 1});
  }
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  YamlValue root(documents.empty() ? YAML::Node() : documents[0], {file_name, 1, 1});
  if (documents.size() > 1) {
    root.child(documents[1], root.origin_).reject("a second YAML document starts here", "remove the `---`");
  }
  if (std::size_t values = 0; !fits_limits(*root.node_, 0, values)) {
    root.reject("with its aliases spelt out, this file is too large or too deeply nested",
                cat("the limits are ", max_yaml_values, " values and ", max_yaml_depth, " levels"));
  }
  return root;
}

YamlValue YamlValue::word(const std::string& text, const std::string& origin_name) {
  return {YAML::Node(text), {origin_name}};
}

YamlValue YamlValue::child(const YAML::Node& node, const Origin& fallback) const {
  // yaml-cpp places a missing value on the line after its key.
  if (node.IsNull()) return {node, fallback};
  return {node, {origin_.name, node.Mark().line + 1, node.Mark().column + 1}};
}

void YamlValue::reject(const std::string& fact, const std::string& help) const {
  throw UserError(fact, help, origin_);
}

bool YamlValue::is_null() const { return node_->IsNull(); }
bool YamlValue::is_list() const { return node_->IsSequence(); }

std::string YamlValue::text() const {
  if (is_null()) reject("a value is missing here");
  if (!node_->IsScalar()) reject("expected a single value here, not a list or a mapping");
  const std::string& scalar = node_->Scalar();
  if (node_->Tag() == "?" && (scalar.starts_with("\u201C") || scalar.starts_with("\u2018"))) {
    reject("curly quotes would become part of this value", "use straight quotes");
  }
  return scalar;
}

std::string YamlValue::keyword() const { return replace_all(to_lower(trim(text())), "_", "-"); }

std::string YamlValue::choice(const std::string& what, const Strings& choices) const {
  std::string word = keyword();
  if (std::ranges::find(choices, word) == choices.end()) {
    reject(cat("unknown ", what, " `", text(), "`"),
           cat("the closest ", what, " is `", nearest_word(word, choices), "`"));
  }
  return word;
}

bool YamlValue::boolean() const {
  const std::string word = keyword();
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  reject(cat("`", text(), "` is neither true nor false"),
         cat("the closest value is `", nearest_word(word, {"true", "false"}), "`"));
}

int YamlValue::integer(int least) const {
  const auto number = to_int(trim(text()));
  if (!number || *number < least) reject(cat("`", text(), "` is not a whole number from ", least, " up"));
  return *number;
}

double YamlValue::duration() const {
  const std::string written = text();
  if (const auto seconds = parse_duration(written)) return *seconds;
  std::string help = "write it like 500ms, 40s, 10m or 2h";
  const auto unit = written.find_first_not_of("0123456789. ");
  if (unit > 0 && unit != std::string::npos) {
    const std::string guess = cat(trim(written.substr(0, unit)), to_lower(written.substr(unit, 1)));
    if (parse_duration(guess)) help = cat("the closest duration is `", guess, "`; ", help);
  }
  reject(cat("`", written, "` is not a duration"), help);
}

std::vector<YamlValue> YamlValue::list() const {
  if (is_null()) return {};
  if (!is_list()) return {*this};
  std::vector<YamlValue> items;
  for (const auto& item : *node_) items.push_back(child(item, origin_));
  return items;
}

Strings YamlValue::texts() const {
  Strings all;
  for (const auto& item : list()) all.push_back(item.text());
  return all;
}

YamlValue::Entries YamlValue::entries() const {
  if (is_null()) return {};
  if (!node_->IsMap()) reject("expected `key: value` pairs here", "a colon needs a space after it");
  Entries all;
  std::set<std::string> seen;
  for (const auto& item : *node_) {
    const YamlValue key = child(item.first, origin_);
    if (!seen.insert(key.text()).second) key.reject(cat("`", key.text(), "` is given twice"), "remove one");
    all.emplace_back(key, child(item.second, key.origin_));
  }
  return all;
}

void check_format_version(const YamlValue& version) {
  if (version.integer(1) != 1) {
    version.reject(cat("this gpurun reads format version 1, not ", version.text()), "upgrade gpurun");
  }
}

}  // namespace gpurun
