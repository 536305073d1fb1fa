#include "detect/log_reader.hpp"

#include <algorithm>
#include <csignal>

#include "base/secrets.hpp"
#include "diagnosis/exit_finding.hpp"
#include "text/plain_text.hpp"
#include "text/progress_line.hpp"

namespace gpurun {
namespace {

using Kind = TracebackLine::Kind;
// Enough for the next line of a traceback to come, when many ranks write at once.
constexpr int followed_lines = 256;
constexpr std::size_t max_exits = 4096;
constexpr std::size_t excerpt_lines = 3;
constexpr std::size_t tail_lines = 300;
constexpr std::size_t opening_bytes = 2048;
constexpr std::size_t summary_bytes = 200;

/// "a rank ran out of memory" does, and "a rank 2 tensor" or "a rank {n} tensor" does not.
bool starts_with_some_rank(std::string_view summary) {
  const std::size_t verb = some_rank.size() + 1;
  return summary.size() > verb && summary.starts_with(fmt::format("{} ", some_rank)) &&
         is_lower(summary[verb]);
}

/// The part of a line that shows what `matched`.
std::string_view quote_from(std::string_view line, std::size_t prefix_length, std::string_view matched) {
  constexpr std::size_t lead = 200;
  if (matched.empty()) return trim(line.substr(prefix_length));
  const std::size_t place = offset_of(matched, line);
  const std::string_view quote = trim(line.substr(place < prefix_length ? 0 : prefix_length));
  const std::size_t start = offset_of(quote, line);
  return place <= start + lead ? quote : quote.substr(std::min(place - start - lead / 2, quote.size()));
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
  auto found = layout.captures(path);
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
  std::vector<Matcher::Match> matches;
  TracebackLine part;

  [[nodiscard]] std::string_view indented() const { return text.substr(prefix.length); }
  /// It is no exception's last line, and says that the program carries on.
  [[nodiscard]] bool goes_on() const {
    return !part.has_frames && (says_it_goes_on(body) || contains(text.substr(0, prefix.length), "[skip"));
  }
  [[nodiscard]] std::string as_summary() const { return printable(masked_part(text, body), summary_bytes); }
  [[nodiscard]] Evidence as_evidence(const std::string& source, std::string_view quoted) const {
    return {source, number, printable(masked_part(text, quoted), evidence_bytes)};
  }
  [[nodiscard]] bool is_code() const { return part.kind == Kind::source || part.kind == Kind::code; }

  [[nodiscard]] bool is_warning() const {
    return prefix.level == LogLevel::warning || prefix.level == LogLevel::info;
  }

  /// What a match of the rule means on this line; nothing if it means nothing here.
  [[nodiscard]] std::optional<Role> role_of(const Rule& rule, const Matcher::Match& match) const {
    if (rule.rules_out(text) || (rule.raised_in && !rule.raised_in->find(part.innermost)))
      return std::nullopt;
    if (rule.scope == RuleScope::anywhere) return rule.role;
    if (is_code() || part.kind == Kind::scaffolding) return std::nullopt;
    if (rule.role <= Role::hint) return rule.role;
    if (part.ignored || (part.is_from_librarys_thread && rule.role <= Role::exception)) return Role::hint;
    if (rule.scope == RuleScope::warnings) return rule.role;
    const std::string_view before = text.substr(0, offset_of(match.text, text));
    const bool only_warns = is_warning() || contains(before, "Warning: ") || contains(before, " INFO ");
    return only_warns || goes_on() ? Role::hint : rule.role;
  }
};

LogReader::LogReader(TextAnalysis& analysis, TextSource source)
    : analysis_(analysis),
      source_(std::move(source)),
      scanner_(analysis.matcher, *this),
      tracebacks_(analysis.last_chain) {
  if (source_.is_saved) runs_.emplace(analysis.log);
}

void LogReader::feed(std::string_view bytes) {
  if (source_.numbered) collector_.learn(bytes);
  if (!std::exchange(has_input_, true)) learn_opening(bytes.substr(0, opening_bytes));
  scanner_.feed(bytes);
}

void LogReader::learn_opening(std::string_view bytes) {
  analysis_.look_for_python(bytes);
  if (!runs_) return;
  std::string scratch;
  for (const auto& raw : split(bytes.substr(0, bytes.rfind('\n') + 1), '\n')) {
    const std::string_view text = plain_text(raw, scratch);
    const LinePrefix prefix = prefix_of(text);
    const auto matches = analysis_.matcher.match(text, prefix);
    const bool is_error = std::ranges::any_of(matches, [&](const Matcher::Match& match) {
      const auto index = static_cast<std::size_t>(match.id);
      return index < analysis_.rules.size() && analysis_.rules[index].role > Role::hint;
    });
    if (is_error || prefix.level == LogLevel::error ||
        !runs_->learn_opening(trim(text.substr(prefix.length))))
      break;
  }
}

LinePrefix LogReader::prefix_of(std::string_view text) const {
  return parse_prefix(text, collector_.length_in(text));
}

void LogReader::finish() {
  scanner_.finish();
  if (source_.numbered) judge_ending();
  constexpr int last_lines = 4;
  if (lines_to_follow_ < followed_lines - last_lines || !tracebacks_.is_unfinished()) return;
  const std::string summary = "the text ends inside a traceback, before its exception";
  analysis_.report({.cause = "unknown", .role = Role::outcome, .summary = summary, .evidence = excerpt()},
                   summary);
}

Tail LogReader::tail() const {
  Tail lines;
  for (auto& [number, text] : scanner_.preceding_lines(tail_lines, [](std::string_view) { return true; })) {
    const LinePrefix prefix = prefix_of(text);
    lines.push_back({.number = number,
                     .text = std::move(text),
                     .body_start = prefix.length,
                     .rank = prefix.rank                        ? prefix.rank
                             : source_.rank                     ? source_.rank
                             : analysis_.torchrun_exits.empty() ? prefix.label
                                                                : std::nullopt,
                     .is_warning = prefix.level == LogLevel::warning || prefix.level == LogLevel::info,
                     .is_known = std::ranges::binary_search(known_lines_, number)});
  }
  return lines;
}

void LogReader::judge_ending() {
  Tail lines = tail();
  if (lines.empty()) return;
  for (const TailLine& line : lines) analysis_.look_for_python(line.text);
  LogEnd end = end_of(lines, source_.name);
  if (runs_) {
    runs_->finish(lines_after_errors(lines), lines.back().number);
    // What an earlier run said last, or one that is known to have succeeded, does not count.
    std::erase_if(lines, [&](const TailLine& line) { return line.number <= runs_->last_settled_line(); });
    if (runs_->has_succeeded()) end = {true, last_footer_};
    if (const auto diverged = nan_loss_.judge(lines, source_.name))
      analysis_.log.add(*diverged, diverged->summary);
  }
  // No hook or policy hears of it: the job is over, and may well have succeeded.
  if (auto words = last_words_in(lines, source_.name)) {
    words->time = analysis_.now;
    analysis_.log.add(*words, words->summary);
  }
  if (!analysis_.end || end.has_finished > analysis_.end->has_finished) analysis_.end = std::move(end);
}

void LogReader::on_line(std::string_view text, std::uint64_t number) {
  const LinePrefix prefix = prefix_of(text);
  Line line{text, trim(text.substr(prefix.length)), source_.numbered ? number : 0, prefix,
            analysis_.matcher.match(text, prefix)};
  for (const Matcher::Match& match : line.matches) {
    if (analysis_.progress_watches.contains(match.id)) pass_to_plugin(line, match);
  }
  lines_to_follow_ = std::max(0, lines_to_follow_ - 1);
  const bool is_known = interpret(line);
  if (line.body.starts_with(start_of_report)) report_start_ = number;
  constexpr std::uint64_t longest_report = 200;
  if (is_known || (report_start_ != 0 && number < report_start_ + longest_report)) {
    if (known_lines_.size() >= tail_lines) known_lines_.pop_front();
    known_lines_.push_back(number);
    if (!is_known) lines_to_follow_ = std::max(lines_to_follow_, 1);
  }
  if (line.body.starts_with(end_of_report)) report_start_ = 0;
  if (is_known) return;
  analysis_.survival.on_line(line.body, line.prefix.rank, analysis_.now);
  if (!runs_) return;
  runs_->on_line(line.body, number);
  nan_loss_.on_line(text, number, source_.name);
}

bool LogReader::interpret(Line& line) {
  // gpurun's own messages, in a saved log or from a nested gpurun, quote errors that are already there.
  in_own_message_ =
      line.body.starts_with("gpurun: ") || (in_own_message_ && line.indented().starts_with("  "));
  if (in_own_message_) lines_to_follow_ = std::max(lines_to_follow_, 1);
  if (in_own_message_ || line.indented().starts_with("   | ")) return true;

  const bool excused = line.body.starts_with("Traceback (most") && follows_an_excuse();
  line.part = tracebacks_.read(line.prefix.writer(), line.indented(),
                               excused ? LogLevel::warning : line.prefix.level);
  const bool in_traceback = line.part.kind == Kind::scaffolding || line.part.kind == Kind::exception;
  if (in_traceback && !line.body.empty()) lines_to_follow_ = followed_lines;
  if (line.part.has_frames) analysis_.shows_python = true;
  if (line.part.kind == Kind::exception && runs_)
    runs_->on_exception(line.part, line.body,
                        line.prefix.rank || line.prefix.label || line.prefix.pid || source_.rank);
  read_rest_of_message(line);
  read_nccls_reason(line);
  apply_rules_across_break(line);
  if (read_footer(line) || read_launcher_line(line) || apply_rules(line)) return true;
  if (line.part.kind == Kind::exception) report_plain_exception(line);
  // `# step 7` is progress, but a shell's `+ python eval.py --step 7` follows a failure too.
  if (line.part.kind == Kind::code)
    return line.body.starts_with('+') || !(progress_in(line.body) || announces_completion(line.body));
  return in_traceback || line.part.kind == Kind::source;
}

void LogReader::read_rest_of_message(const Line& line) {
  if (!wrapped_ || line.prefix.writer() != wrapper_writer_ || line.body.empty()) return;
  // An exception of its own takes the wrapper's place when the chain is merged.
  const bool is_exception = line.part.kind == Kind::exception || line.body.starts_with("Traceback (most");
  const auto message = is_exception ? std::nullopt : wrapped_->read(line.indented());
  if (Finding* const wrapper = message ? analysis_.log.find(last_plain_exception_) : nullptr) {
    const std::string summary = printable(*message, 2 * summary_bytes);
    if (!is_repeat_) wrapper->summary = summary;
    if (wrapper->summary == summary && wrapper->evidence.size() == 1)
      wrapper->evidence.push_back(line.as_evidence(source_.name, line.body));
  }
  if (is_exception || wrapped_->is_over()) wrapped_.reset();
}

void LogReader::read_nccls_reason(const Line& line) {
  if (line.part.kind != Kind::continuation) return;
  const bool is_reason =
      std::exchange(announcing_chain_, line.body == "Last error:" ? line.part.chain : 0) == line.part.chain;
  constexpr std::uint64_t recent = 8;
  if (!is_reason || line.body.empty()) return;
  for (const Finding* finding :
       analysis_.log.after(analysis_.log.last_order() - std::min(analysis_.log.last_order(), recent))) {
    if (finding->chain == line.part.chain && finding->role >= Role::consequence)
      analysis_.log.find(finding->order)->sequel = line.as_evidence(source_.name, line.body);
  }
}

void LogReader::apply_rules_across_break(const Line& line) {
  const std::optional<Unbroken> before = std::exchange(unbroken_, std::nullopt);
  if (line.part.kind == Kind::exception) {
    unbroken_ = {std::string(line.text), 0, line.prefix.length, line.prefix.writer(), line.part};
    unbroken_->part.frame = unbroken_->part.innermost = {};
  }
  if (!before || (line.part.kind != Kind::continuation && line.part.kind != Kind::other)) return;
  // A line is broken either before it gets its prefix, so that each piece has one, or afterwards.
  const bool has_own_prefix = line.prefix.length > 0;
  if (has_own_prefix && line.prefix.writer() != before->writer) return;
  const std::size_t piece_start = std::max(before->last_piece, has_own_prefix ? before->body_start : 0);
  for (const std::string_view seam :
       seams_between(std::string_view(before->text).substr(piece_start), line.indented())) {
    unbroken_ = before;
    unbroken_->last_piece = unbroken_->text.append(seam).size();
    const std::string_view text = unbroken_->text.append(line.indented());
    const LinePrefix prefix = prefix_of(text);
    Line whole{
        text,   trim(text.substr(prefix.length)),      line.number - std::min<std::uint64_t>(line.number, 1),
        prefix, analysis_.matcher.match(text, prefix), before->part};
    std::erase_if(whole.matches, [&](const Matcher::Match& match) {
      const std::size_t start = offset_of(match.text, text);
      return start >= before->text.size() || start + match.text.size() <= before->text.size();
    });
    apply_rules(whole);
  }
  if (unbroken_ && unbroken_->text.size() > evidence_bytes) unbroken_.reset();
}

bool LogReader::read_footer(const Line& line) {
  const auto verdict = runs_ && !line.is_code() ? footer_verdict_in(line.body) : std::nullopt;
  if (!verdict) return false;
  lines_to_follow_ = followed_lines;
  if (!runs_->on_footer(*verdict, line.number)) return true;
  last_footer_ = {source_.name, line.number, printable(line.body, evidence_bytes)};
  launcher_end_ = LauncherEnd::no;
  before_launcher_.reset();
  if (verdict->is_success()) return true;
  Finding finding = finding_for_scheduler(verdict->state, verdict->status);
  finding.evidence = {last_footer_};
  analysis_.report(std::move(finding), line.body);
  return true;
}

/// Libraries log why an optional feature is off, and then the traceback of the import that failed.
bool LogReader::follows_an_excuse() const {
  static const Pattern excuse(
      "(?i)will (?:not be (?:enabled|available|used)|be (?:disabled|unavailable))|continuing without");
  const auto before = scanner_.preceding_lines(1, [](std::string_view) { return true; });
  const bool is_pythons_own_warning = !before.empty() && contains(before.back().text, "Warning: ");
  if (!before.empty() && contains(before.back().text, "Could not load bitsandbytes native library"))
    return true;
  return !before.empty() && !is_pythons_own_warning && excuse.find(before.back().text) &&
         contains(replace_all(before.back().text, "Not", "not"), "not available");
}

bool LogReader::is_quoted_by_a_warning() const {
  static const Pattern warning(R"((?i)\b(?:warn(?:ing)?|info(?:rmational)?|note)\b)");
  static const Pattern failure("(?i)fail|fatal|error|exception|abort|crash");
  const auto before = scanner_.preceding_lines(1, [](std::string_view) { return true; });
  const std::string_view heading = before.empty() ? "" : trim(before.back().text);
  return heading.ends_with(':') && warning.find(heading) && !failure.find(heading);
}

bool LogReader::read_launcher_line(const Line& line) {
  if (line.is_code()) return false;
  if (!before_launcher_ &&
      (contains(line.text, " closing signal ") || contains(line.text, "failed (exitcode:"))) {
    before_launcher_ = excerpt();
  }
  if (line.body == shells_word_for_sigkill) {
    report(finding_for_exit(-SIGKILL, "a process"), line);
    return true;
  }
  const auto exit = torchrun_.read(line.body);
  if (!exit) return false;
  lines_to_follow_ = followed_lines;
  if (line.prefix.label) analysis_.launcher_labels.insert(*line.prefix.label);
  if (analysis_.torchrun_exits.size() < max_exits) analysis_.torchrun_exits.push_back(*exit);

  Finding finding = finding_for_exit(exit->code, fmt::to_string(some_rank));
  finding.rank = exit->rank;
  finding.pid = exit->pid;
  finding.host = exit->host;
  finding.reporter.local_rank = exit->local_rank;
  if (exit->by_launcher) {
    // It names a victim, and is never the cause: the launcher's reason for it always comes first.
    finding = {.cause = "scheduler.stopped",
               .role = Role::consequence,
               .summary = "stopped by the launcher after another rank had failed",
               .rank = exit->rank,
               .host = exit->host};
    analysis_.survival.follow(analysis_.report(finding, finding.summary), analysis_.now);
    return true;
  }
  if (finding.role == Role::outcome && before_launcher_) finding.evidence = *before_launcher_;
  finding.evidence.push_back({source_.name, line.number, printable(line.body, evidence_bytes)});
  finding.stamp = line.prefix.stamp;
  const std::string gist = finding.role == Role::outcome ? "exit" : finding.summary;
  analysis_.survival.follow(analysis_.report(std::move(finding), gist), analysis_.now);
  return true;
}

bool LogReader::apply_rules(const Line& line) {
  const Matcher::Match* best = nullptr;
  Role best_role = Role::error;
  std::tuple<bool, int, std::size_t> best_merit;
  for (const Matcher::Match& match : line.matches) {
    const auto index = static_cast<std::size_t>(match.id);
    if (index >= analysis_.rules.size()) {
      if (!line.is_code() && !analysis_.progress_watches.contains(match.id)) pass_to_plugin(line, match);
      continue;
    }
    const Rule& rule = analysis_.rules[index];
    const bool from_site = index < analysis_.site_rule_count;
    auto role = line.role_of(rule, match);
    // A site's rule means what it says, also on a line that its logger calls a warning.
    if (role == Role::hint && from_site && !line.part.ignored) role = rule.role;
    if (!role) continue;
    // A longer match is a more specific one.
    const decltype(best_merit) merit{from_site, merit_of(*role), match.text.size()};
    if (rule.role <= Role::hint) {
      report_match(line, match, *role);
    } else if (best == nullptr || merit > best_merit) {
      std::tie(best, best_role, best_merit) = std::tuple(&match, *role, merit);
    }
  }
  if (best != nullptr) report_match(line, *best, best_role);
  return best != nullptr;
}

void LogReader::report_match(const Line& line, const Matcher::Match& match, Role role) {
  const Rule& rule = analysis_.rules[static_cast<std::size_t>(match.id)];
  Finding finding = rule.to_finding(match.subject, analysis_.env);
  finding.role = role;
  // Unless it gives a reason of its own, such as the time limit, it only tells of the launcher's clean-up.
  const bool is_cleanup = role == Role::stop && launcher_end_ != LauncherEnd::no && rule.explains.empty();
  if (is_cleanup) launcher_end_ = LauncherEnd::stops_others;
  if (is_cleanup ||
      (launcher_end_ == LauncherEnd::stops_others && value_at(finding.captures, "signal") == "Killed"))
    finding.role = Role::hint;
  finding.reporter = {.is_bystander = rule.from_bystander, .is_unnamed = starts_with_some_rank(rule.summary)};
  if (finding.summary.empty() && role == Role::exception) finding.summary = line.as_summary();
  report(std::move(finding), line, match.text);
}

void LogReader::report_plain_exception(const Line& line) {
  const bool harmless =
      line.part.ignored || line.part.is_from_librarys_thread || line.is_warning() || line.goes_on() ||
      (runs_ && !line.part.has_frames && (tells_of_a_chore(line.text) || is_quoted_by_a_warning()));
  report(
      {.cause = "user.error", .role = harmless ? Role::hint : Role::exception, .summary = line.as_summary()},
      line);
}

void LogReader::attribute(Finding& finding, const Line& line) const {
  // A message may go on over several lines, but a launcher's line after it is no part of it.
  const bool in_exception = line.part.kind != Kind::continuation || finding.role >= Role::vague;
  if (in_exception) finding.chain = line.part.chain;
  finding.has_traceback = in_exception && line.part.has_frames;
  finding.fatal = source_.fatal;
  finding.stamp = line.prefix.stamp;
  if (finding.reporter.is_bystander) return;

  if (in_exception) finding.frame = line.part.frame;
  const auto captured_rank = to_int(value_at(finding.captures, "rank"));
  for (const auto& rank :
       {captured_rank, line.prefix.rank, source_.rank, line.part.rank, torchrun_.current_rank()}) {
    if (!finding.rank) finding.rank = rank;
  }
  // Programs that run under MPI often say so themselves.
  static const Pattern own_rank(R"((?:ERROR on proc |\(rank )(?P<rank>\d+)(?::| in comm))");
  if (!finding.rank && finding.chain == 0 &&
      (contains(line.text, " on proc ") || contains(line.text, " in comm")))
    finding.rank = to_int(own_rank.captures(line.text)["rank"]);
  finding.pid = source_.pid ? source_.pid : line.prefix.pid;
  finding.host = value_at(finding.captures, "host");
  constexpr std::uint64_t announcement_lines = 6;
  if (announced_.line != 0 && line.number <= announced_.line + announcement_lines &&
      finding.role <= Role::crash && !finding.rank && finding.host.empty()) {
    finding.rank = announced_.rank;
    finding.host = announced_.host;
  }
  if (finding.host.empty()) finding.host = printable(source_.host.empty() ? line.prefix.host : source_.host);
  const bool is_local = contains(line.text.substr(0, line.prefix.length), "[default");
  (is_local ? finding.reporter.local_rank : finding.reporter.label) = line.prefix.label;
  if (source_.local_rank) finding.reporter.local_rank = source_.local_rank;
}

void LogReader::report(Finding finding, const Line& line, std::string_view matched) {
  attribute(finding, line);
  const Role role = finding.role;
  const std::string_view quote = quote_from(line.text, line.prefix.length, matched);
  if (role == Role::outcome && finding.chain == 0) finding.evidence = excerpt();
  finding.evidence.push_back(line.as_evidence(source_.name, quote));

  const bool names_a_process = finding.captures.contains("rank") || finding.captures.contains("host");
  if (names_a_process && role == Role::outcome) announced_ = {finding.rank, finding.host, line.number};
  if (names_a_process && (role == Role::outcome || role == Role::abort))
    launcher_end_ = std::max(launcher_end_, LauncherEnd::saw_failure);
  const bool is_plain = role == Role::exception;
  finding.is_wrapper = is_plain && is_wrapper(line.body);
  if (is_plain) wrapped_ = finding.is_wrapper ? std::optional(WrappedMessage(finding.summary)) : std::nullopt;
  const bool may_be_survived = role > Role::hint || (role == Role::hint && !finding.explains.empty());
  const std::string clue =
      role == Role::clue ? fmt::format("{}{}", finding.summary, join(finding.notes, "")) : "";
  const std::uint64_t known = analysis_.log.last_order();
  const std::uint64_t order = analysis_.report(std::move(finding), role == Role::clue ? clue : quote);
  if (is_plain) {
    last_plain_exception_ = order;
    is_repeat_ = order <= known;
    wrapper_writer_ = line.prefix.writer();
  }
  if (may_be_survived) analysis_.survival.follow(order, analysis_.now, line.part);
}

void LogReader::pass_to_plugin(const Line& line, const Matcher::Match& match) {
  if (!analysis_.on_watched_line) return;
  Event event{.kind = EventKind::line,
              .time = analysis_.now,
              .text = std::string(line.text),
              .rank = source_.rank       ? source_.rank
                      : line.prefix.rank ? line.prefix.rank
                                         : line.prefix.label,
              .pid = source_.pid ? source_.pid : line.prefix.pid,
              .host = source_.host.empty() ? std::string(line.prefix.host) : source_.host};
  // A plugin may quote any part of a line. The watch for progress reads every line, and quotes it whole.
  if (!analysis_.progress_watches.contains(match.id)) event.text = masked(line.text);
  for (const auto& [name, part] : analysis_.matcher.pattern(match.id).captures(match.subject))
    event.fields[name] =
        event.text == line.text || part.empty() ? std::string(part) : masked_part(line.text, part);
  event.fields["source"] = source_.name;
  event.fields["line"] = fmt::to_string(line.number);
  analysis_.on_watched_line(match.id, std::move(event));
}

std::vector<Evidence> LogReader::excerpt() const {
  if (before_launcher_) return *before_launcher_;
  std::vector<Evidence> lines;
  for (const auto& [number, text] : scanner_.preceding_lines(excerpt_lines, is_worth_quoting))
    lines.push_back(quote_line(source_.name, number, text));
  return lines;
}

}  // namespace gpurun
