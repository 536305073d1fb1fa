#include "detect/log_reader.hpp"

#include <algorithm>
#include <csignal>

#include "diagnosis/exit_finding.hpp"

namespace gpurun {
namespace {

using Kind = TracebackLine::Kind;
// Enough for the next line of a traceback to come, when many ranks write at once.
constexpr int followed_lines = 256;
constexpr std::size_t max_exits = 4096;
constexpr std::size_t excerpt_lines = 3;
constexpr std::size_t evidence_bytes = 1000;
constexpr std::size_t summary_bytes = 200;

/// The part of a long line around what matched.
std::string_view around(std::string_view line, std::string_view match) {
  constexpr std::size_t lead = 200;
  const auto offset = static_cast<std::size_t>(match.data() - line.data());
  return match.empty() || match.data() < line.data() || offset <= lead ? line
                                                                       : line.substr(offset - lead / 2);
}

bool says_it_goes_on(std::string_view text) {
  static const Pattern goes_on(
      R"((?i)\b(?:retrying|will (?:be )?retr(?:y|ied)|retry(?: attempt)? \d|(?:falling|fell|falls) back|fallback to|skipp(?:ing|ed)\b|)"
      R"(ignoring|continuing|recover(?:ed|ing)|(?:reducing|halving|decreasing|trying) (?:the |a smaller )?batch))");
  return goes_on.find(text.substr(0, 400)).has_value();
}

/// How well a role explains a line that several rules match.
int merit_of(Role role) { return role == Role::exception ? 0 : static_cast<int>(role); }

}  // namespace

TextSource source_for_file(const std::string& path) {
  static const Pattern layout(
      R"(attempt_\d+/(?P<local>\d+)/std(?:err|out)\.log|(?:^|[/_.-])rank[_.-]?(?P<rank>\d+)(?:[^/]*|/std(?:err|out))$)");
  Fields found = layout.captures(path);
  const bool counts_nodes = contains(path, "node_rank") || contains(path, "local_rank");
  return {.name = path,
          .rank = counts_nodes ? std::nullopt : to_int(found["rank"]),
          .local_rank = to_int(found["local"])};
}

struct LogReader::Line {
  std::string_view text;
  std::string_view body;
  std::uint64_t number;
  LinePrefix prefix;
  TracebackLine part;
  std::string_view matched;

  [[nodiscard]] bool is_warning() const {
    return prefix.level == LogLevel::warning || prefix.level == LogLevel::info;
  }
};

LogReader::LogReader(TextAnalysis& analysis, TextSource source)
    : analysis_(analysis),
      source_(std::move(source)),
      scanner_(analysis.patterns, *this),
      tracebacks_(analysis.log) {}

void LogReader::finish() {
  scanner_.finish();
  constexpr int last_lines = 4;
  if (lines_to_follow_ < followed_lines - last_lines || !tracebacks_.is_unfinished()) return;
  const std::string summary = "the text ends inside a traceback, before its exception";
  analysis_.report({.cause = "unknown", .role = Role::outcome, .summary = summary, .evidence = excerpt()},
                   summary);
}

void LogReader::on_line(std::string_view text, std::uint64_t number) {
  Line line{text, {}, source_.numbered ? number : 0, parse_prefix(text), {}, {}};
  const std::string_view indented = text.substr(line.prefix.length);
  line.body = trim(indented);
  lines_to_follow_ = std::max(0, lines_to_follow_ - 1);
  // gpurun's own messages, in a saved log or from a nested gpurun, quote errors that are already there.
  in_own_message_ = line.body.starts_with("gpurun: ") || (in_own_message_ && indented.starts_with("  "));
  if (in_own_message_) lines_to_follow_ = std::max(lines_to_follow_, 1);
  if (in_own_message_ || indented.starts_with("   | ")) return;

  const bool excused = line.body.starts_with("Traceback (most") && follows_an_excuse();
  line.part = tracebacks_.read(line.prefix.writer(), indented, line.is_warning() || excused);
  const bool in_traceback = line.part.kind == Kind::scaffolding || line.part.kind == Kind::exception;
  if (in_traceback && !line.body.empty()) lines_to_follow_ = followed_lines;
  if (read_launcher_line(line) || apply_rules(line)) return;

  if (line.part.kind == Kind::exception) {
    const bool harmless =
        line.part.ignored || line.is_warning() || (!line.part.has_frames && says_it_goes_on(line.body));
    report({.cause = "user.error",
            .role = harmless ? Role::hint : Role::exception,
            .summary = printable(line.body, summary_bytes)},
           line);
  } else if (line.part.kind == Kind::other || line.part.kind == Kind::continuation) {
    Finding* const exception = analysis_.log.find(last_plain_exception_);
    if (exception != nullptr && exception->chain == line.part.chain && exception->summary.ends_with(':')) {
      exception->summary += " " + printable(line.body, summary_bytes);
    }
    analysis_.survival.on_line(line.body, line.prefix.rank, analysis_.now);
  }
}

/// Libraries log why an optional feature is off, and then the traceback of the import that failed.
bool LogReader::follows_an_excuse() const {
  static const Pattern excuse(
      "(?i)will (?:not be (?:enabled|available|used)|be (?:disabled|unavailable))|continuing without");
  const auto before = scanner_.preceding_lines();
  const bool is_pythons_own_warning = !before.empty() && contains(before.back().text, "Warning: ");
  return !before.empty() && !is_pythons_own_warning && excuse.find(before.back().text) &&
         contains(to_lower(before.back().text), "not available");
}

bool LogReader::read_launcher_line(const Line& line) {
  if (line.part.kind == Kind::source) return false;
  if (!before_launcher_ &&
      (contains(line.text, " closing signal ") || contains(line.text, "failed (exitcode:"))) {
    before_launcher_ = excerpt();
  }
  if (line.body == TextAnalysis::shells_word_for_sigkill) {
    report(finding_for_exit(-SIGKILL, "a process"), line);
    return true;
  }
  const auto exit = torchrun_.read(line.body);
  if (!exit) return false;
  lines_to_follow_ = followed_lines;
  if (line.prefix.label) analysis_.launcher_labels.insert(*line.prefix.label);
  if (analysis_.exits.size() < max_exits) analysis_.exits.push_back(*exit);

  Finding finding = finding_for_exit(exit->code, "a rank");
  finding.rank = exit->rank;
  finding.pid = exit->pid;
  finding.host = exit->host;
  if (exit->local_rank) finding.captures["local_rank"] = cat(*exit->local_rank);
  if (exit->by_launcher) {
    // It names a victim, and is never the cause: the launcher's reason for it always comes first.
    finding = {.cause = "scheduler.stopped",
               .role = Role::consequence,
               .summary = "stopped by the launcher after another rank had failed",
               .rank = exit->rank,
               .host = exit->host};
    analysis_.survival.follow(analysis_.report(finding, finding.summary), false, analysis_.now);
    return true;
  }
  if (finding.role == Role::outcome && before_launcher_) finding.evidence = *before_launcher_;
  finding.evidence.push_back({source_.name, line.number, printable(line.body, evidence_bytes)});
  finding.stamp = line.prefix.stamp;
  const std::string gist = finding.role == Role::outcome ? "exit" : finding.summary;
  analysis_.survival.follow(analysis_.report(std::move(finding), gist), false, analysis_.now);
  return true;
}

std::optional<Role> LogReader::role_on(const Line& line, const Rule& rule, const PatternSet::Match& match) {
  if (rule.rules_out(line.text)) return std::nullopt;
  if (rule.scope == RuleScope::anywhere) return rule.role;
  if (line.part.kind == Kind::source || line.part.kind == Kind::scaffolding) return std::nullopt;
  if (rule.role <= Role::hint) return rule.role;
  if (line.part.ignored) return Role::hint;
  if (rule.scope == RuleScope::warnings) return rule.role;
  const std::string_view before =
      line.text.substr(0, static_cast<std::size_t>(match.text.data() - line.text.data()));
  const bool is_warning = line.is_warning() || contains(before, "Warning: ") || contains(before, " INFO ");
  return is_warning || (!line.part.has_frames && says_it_goes_on(line.body)) ? Role::hint : rule.role;
}

bool LogReader::apply_rules(const Line& line) {
  struct Choice {
    const Rule* rule;
    PatternSet::Match match;
    Role role;
    std::tuple<bool, int, std::size_t> merit;
  };
  std::optional<Choice> best;
  const auto report_choice = [&](const Choice& choice) {
    Finding finding = choice.rule->to_finding(choice.match.subject, analysis_.env);
    finding.role = choice.role;
    if (choice.rule->from_bystander) finding.captures["bystander"] = "1";
    if (finding.summary.empty() && choice.role == Role::exception)
      finding.summary = printable(line.body, summary_bytes);
    Line matched = line;
    matched.matched = choice.match.text;
    report(std::move(finding), matched);
  };

  for (const auto& match : analysis_.patterns.match(line.text, line.prefix)) {
    const auto index = static_cast<std::size_t>(match.id);
    if (index >= analysis_.rules.size()) {
      pass_to_plugin(line, match);
      continue;
    }
    const Rule& rule = analysis_.rules[index];
    const bool from_site = index < analysis_.site_rule_count;
    auto role = role_on(line, rule, match);
    // A site's rule means what it says, also on a line that its logger calls a warning.
    if (role == Role::hint && from_site && !line.part.ignored) role = rule.role;
    if (!role) continue;
    // A longer match is a more specific one.
    const Choice choice{&rule, match, *role, {from_site, merit_of(*role), match.text.size()}};
    if (rule.role <= Role::hint) {
      report_choice(choice);
    } else if (!best || choice.merit > best->merit) {
      best = choice;
    }
  }
  if (best) report_choice(*best);
  return best.has_value();
}

void LogReader::report(Finding finding, const Line& line) {
  const auto captured = [&](const std::string& name) {
    return finding.captures.contains(name) ? finding.captures[name] : "";
  };
  // A message may go on over several lines, but a launcher's line after it is no part of it.
  const bool in_exception = line.part.kind != Kind::continuation || finding.role >= Role::vague;
  if (!finding.captures.contains("bystander")) {
    for (const auto rank : {to_int(captured("rank")), line.prefix.rank, source_.rank, line.part.rank,
                            torchrun_.current_rank()}) {
      if (!finding.rank) finding.rank = rank;
    }
    finding.pid = source_.pid ? source_.pid : line.prefix.pid;
    for (const auto& host : {captured("host"), source_.host, std::string(line.prefix.host)}) {
      if (finding.host.empty()) finding.host = host;
    }
    if (line.prefix.label)
      finding
          .captures[contains(line.text.substr(0, line.prefix.length), "[default") ? "local_rank" : "label"] =
          cat(*line.prefix.label);
    if (source_.local_rank) finding.captures["local_rank"] = cat(*source_.local_rank);
    if (in_exception) finding.frame = line.part.frame;
  }
  const std::string_view quoted =
      !line.matched.empty() && line.matched.data() < line.text.data() + line.prefix.length ? trim(line.text)
                                                                                           : line.body;
  finding.evidence = {{source_.name, line.number, printable(around(quoted, line.matched), evidence_bytes)}};
  finding.chain = in_exception ? line.part.chain : 0;
  finding.stamp = line.prefix.stamp;
  finding.fatal = source_.fatal;
  if (finding.role == Role::outcome && finding.chain == 0) {
    const auto before = before_launcher_.value_or(excerpt());
    finding.evidence.insert(finding.evidence.begin(), before.begin(), before.end());
  }
  const Role role = finding.role;
  const bool explains_others = !finding.explains.empty();
  const std::string gist =
      role == Role::clue ? cat(finding.summary, join(finding.notes, "")) : finding.evidence.back().text;
  const std::uint64_t order = analysis_.report(std::move(finding), gist);
  if (role == Role::exception) last_plain_exception_ = order;
  if (role > Role::hint || (role == Role::hint && explains_others)) {
    analysis_.survival.follow(order, line.part.has_frames, analysis_.now);
  }
}

void LogReader::pass_to_plugin(const Line& line, const PatternSet::Match& match) {
  if (line.part.kind == Kind::source || !analysis_.on_watched_line) return;
  Event event{.kind = EventKind::line,
              .time = analysis_.now,
              .text = std::string(line.text),
              .rank = source_.rank       ? source_.rank
                      : line.prefix.rank ? line.prefix.rank
                                         : line.prefix.label,
              .pid = source_.pid ? source_.pid : line.prefix.pid,
              .host = source_.host.empty() ? std::string(line.prefix.host) : source_.host,
              .fields = analysis_.patterns.pattern(match.id).captures(match.subject)};
  event.fields["source"] = source_.name;
  event.fields["line"] = cat(line.number);
  analysis_.on_watched_line(match.id, std::move(event));
}

std::vector<Evidence> LogReader::excerpt() const {
  if (before_launcher_) return *before_launcher_;
  std::vector<Evidence> lines;
  for (const auto& [number, text] : scanner_.preceding_lines()) {
    const LinePrefix prefix = parse_prefix(text);
    const std::string_view body = trim(std::string_view(text).substr(prefix.length));
    const bool is_noise = contains(text, "OMP_NUM_THREADS") || std::ranges::none_of(body, is_alnum) ||
                          contains(text, "destroy_process_group() was not");
    if (!is_noise) lines.push_back({source_.name, number, printable(trim(text), evidence_bytes)});
  }
  lines.erase(lines.begin(), lines.end() - static_cast<long>(std::min(lines.size(), excerpt_lines)));
  return lines;
}

}  // namespace gpurun
