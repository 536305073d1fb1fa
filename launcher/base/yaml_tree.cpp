#include "base/yaml_tree.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpurun {
namespace {

constexpr std::size_t max_yaml_values = 200'000;
constexpr std::size_t max_yaml_depth = 16;

/// yaml-cpp reads a file with bare CR line ends as one line, and so a leading comment as all of it.
/// No-break spaces come with text pasted from a web page.
std::string with_plain_spacing(const std::string& text) {
  if (contains(text, {"\0", 1})) return text;  // UTF-16
  const std::string_view body = std::string_view(text).substr(text.starts_with("\uFEFF") ? 3 : 0);
  return replace_all(replace_all(replace_all(body, "\r\n", "\n"), "\r", "\n"), "\u00A0", " ");
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  using Node = std::shared_ptr<const YamlNode>;

  TreeBuilder(std::string_view source, std::string file_name)
      : source_(contains(source, {"\0", 1}) ? "" : source), file_name_(std::move(file_name)) {}
  [[nodiscard]] Node root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // After a stray comma, yaml-cpp finds empty documents without end.
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "a value cannot start like this");
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    refuse_bare_key(mark);
    open(Kind::null, mark, anchor);
    close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (tag == "?") refuse_split_numbers(mark, value);
    scalar_end_ = mark.pos + static_cast<int>(value.size());
    YamlNode& node = open(Kind::scalar, mark, anchor);
    node.text = value;
    node.is_unquoted = tag == "?";
    close();
  }
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
    // One that is not complete yet would hold itself.
    if (!anchors_.contains(anchor)) refuse_size();
    append(anchors_[anchor]);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::list, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::mapping, mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  using Kind = YamlNode::Kind;

  YamlNode& open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() > max_yaml_depth) refuse_size();
    open_.emplace_back(YamlNode{.kind = kind, .line = mark.line + 1, .column = mark.column + 1}, anchor);
    return open_.back().first;
  }

  void close() {
    const Node node = std::make_shared<YamlNode>(std::move(open_.back().first));
    if (open_.back().second != YAML::NullAnchor) anchors_[open_.back().second] = node;
    open_.pop_back();
    append(node);
  }

  void append(const Node& node) {
    if (open_.empty()) return end_document(node);
    YamlNode& parent = open_.back().first;
    const bool is_key = parent.kind == Kind::mapping && parent.items.size() % 2 == 0;
    parent.value_count += is_key ? 0 : node->value_count;
    parent.levels_below = std::max<std::uint8_t>(parent.levels_below, node->levels_below + 1);
    if (parent.value_count > max_yaml_values || parent.levels_below > max_yaml_depth) refuse_size();
    parent.items.push_back(node);
  }

  void end_document(const Node& node) {
    if (node->kind == Kind::null) return;
    if (std::exchange(root_, node)->kind == Kind::null) return;
    throw UserError("a second YAML document starts here", "remove the `---`",
                    {file_name_, node->line, node->column});
  }

  /// The newest item of the open list or mapping, if that is a scalar.
  [[nodiscard]] const YamlNode* last_scalar_in(Kind kind) const {
    if (open_.empty() || open_.back().first.kind != kind || open_.back().first.items.empty()) return nullptr;
    const YamlNode& last = *open_.back().first.items.back();
    return last.kind == Kind::scalar ? &last : nullptr;
  }

  /// To YAML, `{A: 2,3}` is `{A: 2, 3: null}`, and `{A:1}` is `{"A:1": null}`.
  void refuse_bare_key(const YAML::Mark& null) const {
    const YamlNode* const key = last_scalar_in(Kind::mapping);
    if (key == nullptr || open_.back().first.items.size() % 2 == 0) return;
    const auto key_end = static_cast<std::size_t>(scalar_end_);
    const bool is_bare =
        null.pos <= scalar_end_
            ? null.line + 1 == key->line
            : key_end < source_.size() &&
                  !contains(source_.substr(key_end, static_cast<std::size_t>(null.pos) - key_end), ":");
    if (!is_bare) return;
    const Origin place{file_name_, key->line, key->column};
    if (key->text.find_first_of(":=") != std::string::npos)
      throw UserError("this is read as one key with no value",
                      "write `key: value`, with a space after the colon", place);
    throw UserError("this is read as a key with no value",
                    "inside `{ }` a comma ends a value, so put a value that has a comma in quotes", place);
  }

  /// As in `[--gpus=2,3]`.
  void refuse_split_numbers(const YAML::Mark& mark, const std::string& value) const {
    const YamlNode* const before = last_scalar_in(Kind::list);
    if (before != nullptr && before->is_unquoted && mark.pos == scalar_end_ + 1 && !value.empty() &&
        (contains(before->text, "=") || (!before->text.empty() && is_digit(before->text.back()))) &&
        is_digit(value[0])) {
      throw UserError("inside `[ ]` this comma ends a value",
                      "put a value that has a comma in quotes, or a space after the comma",
                      {file_name_, mark.line + 1, mark.column});
    }
  }

  /// Aliases can make a small file stand for a huge or endless tree.
  [[noreturn]] void refuse_size() const {
    throw UserError("with its aliases spelt out, this file is too large or too deeply nested",
                    fmt::format("the limits are {} values and {} levels", max_yaml_values, max_yaml_depth),
                    {file_name_, 1, 1});
  }

  /// Empty for UTF-16, in which the parser's positions mean nothing.
  std::string_view source_;
  std::string file_name_;
  int scalar_end_ = 0;
  Node root_ = std::make_shared<YamlNode>();
  std::vector<std::pair<YamlNode, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  int document_start_ = -1;
};

}  // namespace

std::shared_ptr<const YamlNode> parse_yaml(const std::string& text, const std::string& file_name) {
  const std::string source = with_plain_spacing(text);
  std::istringstream stream(source);
  TreeBuilder builder(source, file_name);
  try {
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
    }
  } catch (const YAML::Exception& error) {
    throw UserError(
        fmt::format("this is not valid YAML: {}", error.msg),
        "indent with spaces, and put a value with `*`, `:`, `,`, `#` or brackets in it in straight quotes",
        {file_name, error.mark.line + 1, error.mark.column + 1});
  }
  return builder.root();
}

}  // namespace gpurun
