#include "detect/log_reader.hpp"

#include <algorithm>
#include <csignal>

#include "base/secrets.hpp"
#include "diagnosis/exit_finding.hpp"
#include "model/marks.hpp"

namespace gpurun {
namespace {

using Kind = TracebackLine::Kind;
// Enough for the next line of a traceback to come, when many ranks write at once.
constexpr int followed_lines = 256;
constexpr std::size_t max_exits = 4096;
constexpr std::size_t excerpt_lines = 3;
constexpr std::size_t evidence_bytes = 1000;
constexpr std::size_t summary_bytes = 200;

/// "a rank ran out of memory" does, and "a rank 2 tensor" or "a rank {n} tensor" does not.
bool starts_with_some_rank(std::string_view summary) {
  const std::size_t verb = some_rank.size() + 1;
  return summary.size() > verb && summary.starts_with(cat(some_rank, ' ')) && is_lower(summary[verb]);
}

/// The part of a line that shows what `matched`.
std::string_view quote_from(std::string_view line, std::size_t prefix_length, Span matched) {
  constexpr std::size_t lead = 200;
  if (matched.length == 0) return trim(line.substr(prefix_length));
  const std::string_view quote = trim(line.substr(matched.offset < prefix_length ? 0 : prefix_length));
  const std::size_t start = Span::of(quote, line).offset;
  if (matched.offset <= start + lead) return quote;
  return quote.substr(std::min(matched.offset - start - lead / 2, quote.size()));
}

bool says_it_goes_on(std::string_view text) {
  static const Pattern goes_on(
      R"((?i)\b(?:retrying|will (?:be )?retr(?:y|ied)|retry(?: attempt)? \d|(?:falling|fell|falls) back|fallback to|skipp(?:ing|ed)\b|)"
      R"(ignoring|continuing|recover(?:ed|ing)|(?:reducing|halving|decreasing|trying) (?:the |a smaller )?batch))");
  return goes_on.find(text.substr(0, 400)).has_value();
}

bool is_worth_quoting(std::string_view line) {
  return std::ranges::any_of(line.substr(parse_prefix(line).length), is_alnum) &&
         !contains(line, "OMP_NUM_THREADS") && !contains(line, "destroy_process_group() was not");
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
  LineFacts& facts;
  TracebackLine part;

  [[nodiscard]] bool goes_on() const {
    if (!facts.goes_on) facts.goes_on = says_it_goes_on(body);
    return *facts.goes_on;
  }

  [[nodiscard]] bool is_code() const { return part.kind == Kind::source || part.kind == Kind::code; }

  [[nodiscard]] bool is_warning() const {
    return prefix.level == LogLevel::warning || prefix.level == LogLevel::info;
  }
};

LogReader::LogReader(TextAnalysis& analysis, TextSource source)
    : analysis_(analysis),
      source_(std::move(source)),
      scanner_(analysis.matcher.patterns(), *this),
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
  const LinePrefix prefix = parse_prefix(text);
  const std::string_view indented = text.substr(prefix.length);
  LineFacts& facts = analysis_.matcher.read(text, prefix);
  Line line{text, trim(indented), source_.numbered ? number : 0, prefix, facts};
  for (const int id : analysis_.progress_watches) {
    const auto match = std::ranges::find(facts.matches, id, &LineFacts::Match::id);
    if (match != facts.matches.end()) pass_to_plugin(line, *match);
  }
  lines_to_follow_ = std::max(0, lines_to_follow_ - 1);
  // gpurun's own messages, in a saved log or from a nested gpurun, quote errors that are already there.
  in_own_message_ = line.body.starts_with("gpurun: ") || (in_own_message_ && indented.starts_with("  "));
  if (in_own_message_) lines_to_follow_ = std::max(lines_to_follow_, 1);
  if (in_own_message_ || indented.starts_with("   | ")) return;

  const bool excused = line.body.starts_with("Traceback (most") && follows_an_excuse();
  line.part = tracebacks_.read(line.prefix.writer(), indented, line.facts.form, line.is_warning() || excused);
  const bool in_traceback = line.part.kind == Kind::scaffolding || line.part.kind == Kind::exception;
  if (in_traceback && !line.body.empty()) lines_to_follow_ = followed_lines;
  if (read_launcher_line(line) || apply_rules(line)) return;

  if (line.part.kind == Kind::exception) {
    report_plain_exception(line);
  } else if (line.part.kind == Kind::other || line.part.kind == Kind::continuation) {
    Finding* const exception = analysis_.log.find(last_plain_exception_);
    if (exception != nullptr && exception->chain == line.part.chain) {
      std::string& summary = exception->summary;
      if (summary.ends_with(':')) summary = masked(cat(summary, " ", printable(line.body, summary_bytes)));
    }
    analysis_.survival.on_line(line.body, line.facts, line.prefix.rank, analysis_.now);
  } else if (line.part.kind == Kind::code && !line.body.starts_with('+')) {
    // `# step 7` is progress, but a shell's `+ python eval.py --step 7` follows a failure too.
    analysis_.survival.on_line(line.body, line.facts, line.prefix.rank, analysis_.now);
  }
}

/// Libraries log why an optional feature is off, and then the traceback of the import that failed.
bool LogReader::follows_an_excuse() const {
  static const Pattern excuse(
      "(?i)will (?:not be (?:enabled|available|used)|be (?:disabled|unavailable))|continuing without");
  if (!scanner_.follows_closely("vailable")) return false;
  const auto before = scanner_.preceding_lines(1, [](std::string_view) { return true; });
  const bool is_pythons_own_warning = !before.empty() && contains(before.back().text, "Warning: ");
  return !before.empty() && !is_pythons_own_warning && excuse.find(before.back().text) &&
         contains(replace_all(before.back().text, "Not", "not"), "not available");
}

bool LogReader::read_launcher_line(const Line& line) {
  if (line.is_code()) return false;
  if (!before_launcher_ && line.facts.may_be_launchers &&
      (contains(line.text, " closing signal ") || contains(line.text, "failed (exitcode:"))) {
    before_launcher_ = excerpt();
  }
  if (line.body == Matcher::shells_word_for_sigkill) {
    Finding death = finding_for_exit(-SIGKILL, "a process");
    const Role role = death.role;
    follow(report(std::move(death), line, sighting_on(line, role, false), nullptr), role, false, line);
    return true;
  }
  const auto exit = line.facts.may_be_launchers ? torchrun_.read(line.body) : std::nullopt;
  if (!exit) return false;
  lines_to_follow_ = followed_lines;
  if (line.prefix.label) analysis_.launcher_labels.insert(*line.prefix.label);
  if (analysis_.exits.size() < max_exits) analysis_.exits.push_back(*exit);

  Finding finding = finding_for_exit(exit->code, cat(some_rank));
  finding.rank = exit->rank;
  finding.pid = exit->pid;
  finding.host = exit->host;
  if (exit->local_rank) finding.captures[mark::local_rank] = cat(*exit->local_rank);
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

std::optional<Role> LogReader::role_on(const Line& line, const Rule& rule, const LineFacts::Match& match) {
  if (match.ruled_out) return std::nullopt;
  if (rule.scope == RuleScope::anywhere) return rule.role;
  if (line.is_code() || line.part.kind == Kind::scaffolding) return std::nullopt;
  if (rule.role <= Role::hint) return rule.role;
  if (line.part.ignored) return Role::hint;
  if (rule.scope == RuleScope::warnings) return rule.role;
  const bool is_warning = line.is_warning() || match.follows_warning_word;
  return is_warning || (!line.part.has_frames && line.goes_on()) ? Role::hint : rule.role;
}

bool LogReader::apply_rules(const Line& line) {
  LineFacts::Match* best = nullptr;
  Role best_role = Role::error;
  std::tuple<bool, int, std::size_t> best_merit;
  for (LineFacts::Match& match : line.facts.matches) {
    const auto index = static_cast<std::size_t>(match.id);
    if (index >= analysis_.rules.size()) {
      if (!line.is_code() && !analysis_.progress_watches.contains(match.id)) pass_to_plugin(line, match);
      continue;
    }
    const Rule& rule = analysis_.rules[index];
    const bool from_site = index < analysis_.site_rule_count;
    auto role = role_on(line, rule, match);
    // A site's rule means what it says, also on a line that its logger calls a warning.
    if (role == Role::hint && from_site && !line.part.ignored) role = rule.role;
    if (!role) continue;
    // A longer match is a more specific one.
    const decltype(best_merit) merit{from_site, merit_of(*role), match.text.length};
    if (rule.role <= Role::hint) {
      report_match(line, match, *role);
    } else if (best == nullptr || merit > best_merit) {
      std::tie(best, best_role, best_merit) = std::tuple(&match, *role, merit);
    }
  }
  if (best != nullptr) report_match(line, *best, best_role);
  return best != nullptr;
}

void LogReader::report_match(const Line& line, LineFacts::Match& match, Role role) {
  const Rule& rule = analysis_.rules[static_cast<std::size_t>(match.id)];
  const Pattern& pattern = analysis_.matcher.patterns().pattern(match.id);
  const auto place_of = [&](const std::string& group) {
    return Span::of(pattern.capture(match.subject.in(line.text), match.text.in(line.text), group), line.text);
  };
  if (!match.whereabouts) match.whereabouts = {place_of("rank"), place_of("host")};
  const auto sighting = sighting_on(line, role, rule.from_bystander, match.whereabouts->first.in(line.text),
                                    match.whereabouts->second.in(line.text));
  if (match.reported.role != role || !analysis_.log.add_repeat(match.reported.order, sighting))
    match.reported = {report({.cause = rule.cause, .role = role}, line, sighting, &match), role};
  follow(match.reported.order, role, !rule.explains.empty(), line);
}

void LogReader::report_plain_exception(const Line& line) {
  const bool harmless = line.part.ignored || line.is_warning() || (!line.part.has_frames && line.goes_on());
  const Role role = harmless ? Role::hint : Role::exception;
  const auto sighting = sighting_on(line, role, false);
  LineFacts::Reported& reported = line.facts.plain_exception;
  if (reported.role != role || !analysis_.log.add_repeat(reported.order, sighting))
    reported = {report({.cause = "user.error", .role = role}, line, sighting, nullptr), role};
  follow(reported.order, role, false, line);
}

FindingLog::Sighting LogReader::sighting_on(const Line& line, Role role, bool from_bystander,
                                            std::string_view rank, std::string_view host) const {
  // A message may go on over several lines, but a launcher's line after it is no part of it.
  const bool in_exception = line.part.kind != Kind::continuation || role >= Role::vague;
  FindingLog::Sighting sighting{.chain = in_exception ? line.part.chain : 0, .fatal = source_.fatal};
  if (from_bystander) return sighting;
  if (!rank.empty()) sighting.rank = to_int(rank);
  for (const auto* other : {&line.prefix.rank, &source_.rank, &line.part.rank}) {
    if (!sighting.rank) sighting.rank = *other;
  }
  if (!sighting.rank) sighting.rank = torchrun_.current_rank();
  sighting.pid = source_.pid ? source_.pid : line.prefix.pid;
  sighting.host = !host.empty() ? host : !source_.host.empty() ? source_.host : line.prefix.host;
  if (in_exception) sighting.frame = line.part.frame;
  return sighting;
}

void LogReader::add_marks(Finding& finding, const Line& line, const Rule* rule) const {
  if (rule != nullptr && starts_with_some_rank(rule->summary)) finding.captures[mark::unnamed_rank] = "1";
  if (rule != nullptr && rule->from_bystander) {
    finding.captures[mark::bystander] = "1";
    return;
  }
  const bool is_local = contains(line.text.substr(0, line.prefix.length), "[default");
  if (line.prefix.label)
    finding.captures[is_local ? mark::local_rank : mark::label] = cat(*line.prefix.label);
  if (source_.local_rank) finding.captures[mark::local_rank] = cat(*source_.local_rank);
}

std::uint64_t LogReader::report(Finding finding, const Line& line, const FindingLog::Sighting& sighting,
                                const LineFacts::Match* match) {
  const Rule* const rule = match == nullptr ? nullptr : &analysis_.rules[static_cast<std::size_t>(match->id)];
  if (rule != nullptr)
    finding = rule->to_finding(match->subject.in(line.text), analysis_.env, std::move(finding));
  if (finding.summary.empty() && (rule == nullptr || finding.role == Role::exception))
    finding.summary = printable(masked_part(line.text, line.body), summary_bytes);
  add_marks(finding, line, rule);
  finding.rank = sighting.rank;
  finding.pid = sighting.pid;
  const auto host = finding.captures.find("host");
  const bool is_secret = host != finding.captures.end() && contains(host->second, secret_mask);
  finding.host = is_secret ? host->second : printable(sighting.host);
  finding.frame = sighting.frame;
  finding.chain = sighting.chain;
  finding.fatal = sighting.fatal;
  finding.stamp = line.prefix.stamp;
  const std::string_view quote =
      quote_from(line.text, line.prefix.length, match == nullptr ? Span() : match->text);
  finding.evidence = {{source_.name, line.number, printable(masked_part(line.text, quote), evidence_bytes)}};
  if (finding.role == Role::outcome && finding.chain == 0) {
    const auto before = excerpt();
    finding.evidence.insert(finding.evidence.begin(), before.begin(), before.end());
  }
  const std::string clue = finding.role == Role::clue ? cat(finding.summary, join(finding.notes, "")) : "";
  const std::string_view gist = finding.role == Role::clue ? clue : quote;
  return analysis_.report(std::move(finding), gist);
}

void LogReader::follow(std::uint64_t order, Role role, bool explains_others, const Line& line) {
  if (role == Role::exception) last_plain_exception_ = order;
  if (role > Role::hint || (role == Role::hint && explains_others))
    analysis_.survival.follow(order, line.part.has_frames, analysis_.now);
}

void LogReader::pass_to_plugin(const Line& line, const LineFacts::Match& match) {
  if (!analysis_.on_watched_line) return;
  const Pattern& pattern = analysis_.matcher.patterns().pattern(match.id);
  const std::string_view subject = match.subject.in(line.text);
  Event event{.kind = EventKind::line,
              .time = analysis_.now,
              .text = std::string(line.text),
              .rank = source_.rank       ? source_.rank
                      : line.prefix.rank ? line.prefix.rank
                                         : line.prefix.label,
              .pid = source_.pid ? source_.pid : line.prefix.pid,
              .host = source_.host.empty() ? std::string(line.prefix.host) : source_.host,
              .fields = pattern.captures(subject)};
  // A plugin may quote any part of a line. The watch for progress reads every line, and quotes it whole.
  if (!analysis_.progress_watches.contains(match.id)) event.text = masked(line.text);
  if (event.text != line.text) {
    for (auto& [name, value] : event.fields)
      value = masked_part(line.text, pattern.capture(subject, match.text.in(line.text), name));
  }
  event.fields["source"] = source_.name;
  event.fields["line"] = cat(line.number);
  analysis_.on_watched_line(match.id, std::move(event));
}

std::vector<Evidence> LogReader::excerpt() const {
  if (before_launcher_) return *before_launcher_;
  std::vector<Evidence> lines;
  for (const auto& [number, text] : scanner_.preceding_lines(excerpt_lines, is_worth_quoting))
    lines.push_back({source_.name, number, printable(trim(text), evidence_bytes)});
  return lines;
}

}  // namespace gpurun
