#include "detect/rule_pack.hpp"

#include <algorithm>

#include "base/secrets.hpp"
#include "model/causes.hpp"
#include "text/matcher.hpp"
#include "text/plain_text.hpp"

namespace gpurun {
namespace {

constexpr std::size_t longest_capture = 300;

template <typename Enum>
Enum enum_choice(const YamlValue& value, const std::string& what, const Strings& names) {
  return static_cast<Enum>(std::ranges::find(names, value.choice(what, names)) - names.begin());
}

/// A site may make up causes, but one next to a known id is a slip.
std::string read_cause(const YamlValue& value) {
  std::string cause = value.keyword();
  if (contains(cause, ",")) value.reject("a rule has one cause", "write a rule for each");
  const std::string nearest = find_cause(cause) == nullptr ? nearest_word(cause, known_cause_ids()) : "";
  if (!nearest.empty() && edit_distance(cause, nearest) <= 2) {
    value.reject(fmt::format("unknown cause `{}`", value.text()),
                 fmt::format("the closest cause is `{}`", nearest));
  }
  return cause;
}

/// Lines are matched with straight quotes in place of curly ones, so the pattern needs them too.
Pattern read_pattern(const YamlValue& value) {
  const std::string written = value.line();
  if (written.empty()) value.reject("an empty pattern matches every line");
  std::string scratch;
  return Pattern(std::string(plain_text(written, scratch)));
}

/// Without the line break that ends a YAML block.
Strings read_sentences(const YamlValue& value) {
  Strings all = value.texts();
  for (auto& text : all) text.erase(text.find_last_not_of('\n') + 1);
  return all;
}

RuleCorrection read_correction(const YamlValue& value) {
  RuleCorrection read;
  Correction& correction = read.correction;
  bool has_class = false;
  for (const auto& [key, item] : value.entries()) {
    const std::string name = key.choice("key", {"id", "class", "env", "append", "description"});
    if (name == "id") correction.id = item.keyword();
    if (name == "description") correction.description = item.text();
    if (name == "class") {
      correction.risk =
          correction_class_named(item.choice("class", {"neutral", "slower", "changes-results"}));
      has_class = true;
    }
    if (name != "env" && name != "append") continue;
    for (const auto& [variable, setting] : item.entries()) {
      if (name == "append") read.append[variable_name(variable)] = setting.text();
      if (name == "env")
        correction.env[variable_name(variable)] =
            setting.is_null() ? std::nullopt : std::optional(setting.text());
    }
  }
  if (correction.id.empty() || !has_class) value.reject("a correction needs an `id` and a `class`");
  return read;
}

Rule read_rule(const YamlValue& value) {
  static const Strings keys{"cause",      "match",   "unless",  "role",      "scope",
                            "bystander",  "summary", "note",    "advice",    "explains",
                            "correction", "matches", "ignores", "raised-in", "source"};
  static const Strings roles{"clue", "hint",  "outcome",   "abort", "consequence",
                             "stop", "crash", "exception", "vague", "error"};
  Rule rule{.origin = value.origin()};
  for (const auto& [key, item] : value.entries()) {
    const std::string name = key.choice("key", keys);
    if (name == "cause") rule.cause = read_cause(item);
    if (name == "match") rule.match = read_pattern(item);
    if (name == "match") rule.origin = item.origin();
    if (name == "unless") rule.unless = read_pattern(item);
    if (name == "raised-in") rule.raised_in = read_pattern(item);
    if (name == "role") rule.role = enum_choice<Role>(item, "role", roles);
    if (name == "scope")
      rule.scope = enum_choice<RuleScope>(item, "scope", {"errors", "warnings", "anywhere"});
    if (name == "bystander") rule.from_bystander = item.boolean();
    if (name == "summary") rule.summary = trim(item.text());
    if (name == "note") rule.note = trim(item.text());
    if (name == "advice") rule.advice = read_sentences(item);
    if (name == "explains") rule.explains = item.texts();
    if (name == "source") rule.sources = read_sentences(item);
    if (name == "matches") rule.matches = read_sentences(item);
    if (name == "ignores") rule.ignores = read_sentences(item);
    if (name != "correction") continue;
    for (const auto& alternative : item.list()) rule.corrections.push_back(read_correction(alternative));
  }
  if (rule.cause.empty() || rule.match.expression().empty())
    value.reject("a rule needs a `cause` and a `match`");
  return rule;
}

/// Fills in each `{name}` once, so that braces in the job's text stay as they are.
std::string fill_in(std::string_view text, const Fields& captures) {
  std::string out;
  for (auto open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
    const auto close = text.find('}', open);
    const auto capture = close == std::string_view::npos
                             ? captures.end()
                             : captures.find(std::string(text.substr(open + 1, close - open - 1)));
    out += text.substr(0, open);
    out += capture == captures.end() ? "{" : capture->second;
    text.remove_prefix(capture == captures.end() ? open + 1 : close + 1);
  }
  return out.append(text);
}

Correction resolve(const RuleCorrection& rule, const Fields& captures, const Fields& env) {
  const auto current = [&](const std::string& name) { return env.contains(name) ? env.at(name) : ""; };
  Correction correction = rule.correction;
  for (auto& [name, value] : correction.env) {
    if (value) value = fill_in(*value, captures);
  }
  for (const auto& [written, entry] : rule.append) {
    // Once PyTorch's older name is set, it hides all that the user has under the newer.
    const bool has_newer_name = written == "PYTORCH_CUDA_ALLOC_CONF" && current(written).empty() &&
                                !current("PYTORCH_ALLOC_CONF").empty();
    const std::string name = has_newer_name ? "PYTORCH_ALLOC_CONF" : written;
    // An entry that the user has chosen, either way, stays.
    const bool has_it = contains(current(name), entry.substr(0, entry.find(':')));
    correction.env[name] =
        has_it ? current(name)
               : fmt::format("{}{}{}", current(name), current(name).empty() ? "" : ",", entry);
  }
  if (correction.env.size() == 1) {
    correction.from = current(correction.env.begin()->first);
    correction.to = correction.env.begin()->second.value_or("");
  }
  return correction;
}

}  // namespace

Finding Rule::to_finding(std::string_view line, const Fields& env) const {
  Finding finding{.cause = cause, .role = role, .explains = explains};
  // Only the whole line shows that a part of it is a secret.
  for (const auto& [name, part] : match.captures(line))
    finding.captures[name] = part.empty() ? "" : printable(masked_part(line, part), longest_capture);
  finding.summary = fill_in(summary, finding.captures);
  if (!note.empty()) finding.notes.push_back(fill_in(note, finding.captures));
  for (const auto& text : advice) finding.advice.push_back(fill_in(text, finding.captures));
  for (const auto& remedy : corrections) {
    Correction correction = resolve(remedy, finding.captures, env);
    const bool lacks_a_secret = std::ranges::any_of(
        correction.env, [](const auto& edit) { return contains(edit.second.value_or(""), secret_mask); });
    if (!lacks_a_secret) finding.corrections.push_back(std::move(correction));
  }
  return finding;
}

std::vector<Rule> parse_rule_pack(const YamlValue& pack) {
  std::vector<Rule> rules;
  for (const auto& [key, value] : pack.entries()) {
    if (key.choice("key", {"version", "rules"}) == "version") {
      check_format_version(value);
      continue;
    }
    for (const auto& rule : value.list()) rules.push_back(read_rule(rule));
  }
  return rules;
}

void check_rule(const Rule& rule) {
  // Not the rule's own, which would stay compiled. A healthy job needs almost none of them.
  const Pattern match(rule.match.expression());
  const Pattern unless(rule.unless ? rule.unless->expression() : "");
  for (const std::string& error :
       {match.error(), unless.error(), rule.raised_in ? rule.raised_in->error() : ""}) {
    if (error.empty()) continue;
    throw UserError(fmt::format("invalid pattern: {}", error),
                    "patterns use RE2's syntax, which has no look-around or back-references", rule.origin);
  }
  const auto applies = [&](const std::string& sample) {
    std::string scratch;
    const std::string_view line = plain_text(sample, scratch);
    return (match.find(line) || match.find(line.substr(parse_prefix(line).length))) &&
           !(rule.unless && unless.find(line));
  };
  for (const auto& line : rule.matches) {
    if (!applies(line))
      throw UserError(fmt::format("the rule does not match its own line `{}`", line), {}, rule.origin);
  }
  for (const auto& line : rule.ignores) {
    if (applies(line))
      throw UserError(fmt::format("the rule matches `{}`, which it should ignore", line), {}, rule.origin);
  }
}

}  // namespace gpurun
