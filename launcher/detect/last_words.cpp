#include "detect/last_words.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/secrets.hpp"
#include "text/pattern.hpp"
#include "text/progress_line.hpp"

namespace gpurun {
namespace {

/// How surely a line says that the program gives up.
enum class Gravity { none, complaint, error, fatal };

/// So many ordinary lines may follow a line of each gravity, as a message's rest or a script's goodbye.
constexpr std::array<int, 4> lines_allowed_after{0, 1, 5, 12};
/// Errors that are no further apart belong together.
constexpr int longest_gap = 6;
/// Even if the job is known to have failed, an error before more ordinary lines than this is not why.
constexpr int farthest = 30;
constexpr std::size_t judged_bytes = 400;

/// The verb, and not "the complete output".
constexpr const char* completed = R"(complete(?:d\b|\W*$|[^\w ]| \W| (?:in|at|after|for|with|on)\b))";

std::string_view indented_body(const TailLine& line) {
  return std::string_view(line.text).substr(line.body_start);
}
std::string_view body_of(const TailLine& line) { return trim(indented_body(line)); }

std::size_t count_words(std::string_view text) {
  const auto is_word = [](const std::string& word) {
    return std::ranges::count_if(word, [](char c) { return is_lower(c) || is_upper(c); }) >= 2;
  };
  return static_cast<std::size_t>(std::ranges::count_if(split(text, ' '), is_word));
}

Gravity gravity_of(const TailLine& line) {
  static const Pattern fatal(
      R"((?i:\bfatal(?: error|:|\])|\bpanicked at|\babort(?:ing|ed)\b|execution halted|cannot continue|giving up|)"
      R"(\bunrecoverable|segmentation fault|core dumped|OOM killer terminated|(?:killed by|exited on) signal|out of memory|(?:not implemented|user input):$|_are_fatal|(?:error|fail).*\b(?:exiting|terminating|quitting)\b)|)"
      R"(\bFATAL\b|^F\d{4} |: F \S+\] |^panic: |make\S*: \*\*\* |Check failed: |Assertion .*failed|what\(\): |)"
      R"(\[ABORT\]|\bABORT\b|\bSTOPPING\b|^--- !(?:ERROR|BUG)|FatalError|(?i:abnormal(?:ly)? (?:end|terminat)|stopping program from|quit unexpectedly|)"
      R"(^exiting because .*fail|assert\w* fail|\b[a-z]+_abort: )|see manual section: |forrtl: (?:severe|error)|ERROR STOP|Error termination|Exception in thread "main")");
  static const Pattern error(
      R"(\b(?:ERROR|CRITICAL|FAILED|FAILURE)\b|^\W*[Ee]rror\b|(?i:\berror(?:\[\w+\]| #?\d+| [A-Z]+\d+)? ?[:!(]|)"
      R"(\berror (?:in|at|on|while|when|during|occurred)\b.*:|\b(?:job|run|training|build|step|task|test|script|)"
      R"(simulation|command|execution|compilation)s? (?:\S+ )?(?:has )?failed\b|\bfailed with\b|)"
      R"(\bexit(?:ed)?(?: with)?(?: exit)? (?:code|status):? +-?[1-9]|non-?zero (?:exit|code|status|return))|\w(?:Error|Exception): |)"
      R"(\b(?:completed|finished|ended) with (?:severe|fatal) errors|^\S+\.sh: \S+ \d+: \S|)"
      R"(: line \d+: \S|: command not found|: undefined reference to |^(?:Failed to|Cannot|Could not|Unable to) (?:open|run) |did not complete successfully|: cannot (?:run|execute) |sh(?:ell)?: \S*/\S+: \S|^\S+: \d+: \S+: not found|^STOP [1-9]|^[Uu]sage:|\b(?:Terminated|Killed)\W*$|\bCANCELLED\b|(?:^|- )Keyboard ?[Ii]nterrupt|(?i:received SIG(?:TERM|INT)|SIG(?:TERM|INT) received))");
  static const Pattern complaint(
      R"((?i)No such file or directory|Permission denied|(?:^|: |\. )(?:cannot|can't|could not|couldn't|unable to|)"
      R"(failed to|invalid|illegal|unknown|unrecognized) |^(?:\S+ ){0,6}failed\b|(?:not found|does not exist)\W*$)");
  // A measured error, a count of none, and a warning.
  static const Pattern harmless(
      R"((?i)error[\w ()%]{0,24}[:=] *[-+\[]?(?:\d+\.\d|\d[\d.]*e[-+]|0\b|\d+ *%|nan\b|none\b|false\b)|^\W*error +[-+]?\d*\.\d|)"
      R"(early.?stop|stopping (?:early|criteri)|(?:absolute|relative|squared?|mean|standard|reconstruction|l[12]) error|)"
      R"(\b(?:0|no|without) (?:\w+ )?(?:error|fail)|fail\w*\W+0\b|warning\b|\bWARN\b|exit code 0\b|\(ignored\)|non-?fatal|site-packages/\S+\.py:\d+: )");
  const std::string_view text = std::string_view(line.text).substr(0, line.body_start + judged_bytes);
  const std::string_view body = body_of(line).substr(0, judged_bytes);
  if (line.is_known || body.starts_with("+ ") || body.starts_with("++ ")) return Gravity::none;
  // A script that catches everything may print only the exception's message, at any level.
  static const Pattern pythons_message(
      R"(' object (?:has no attribute|is not (?:subscriptable|callable|iterable))|name '\w+' is not defined$|)"
      R"(list index out of range$|is out of bounds for axis|got an unexpected keyword argument|required positional argument)");
  if (pythons_message.find(body) && !says_it_goes_on(body) && !contains(to_lower(text), "warn"))
    return Gravity::complaint;
  if (line.is_warning) return Gravity::none;
  const auto says = [&](const Pattern& pattern) { return pattern.find(body) || pattern.find(text); };
  if (tells_of_a_chore(text)) return Gravity::none;
  // Libraries log at glog's E level, in their own prefix, what they go on from.
  static const Pattern glog_error(R"((?:^|: |\[)E(?:\d{3,4})? \S.*\] )");
  // Experiment trackers ask git for the commit, and go on whatever it says.
  static const Pattern asked_git(
      R"(fatal: (?:not a git repository|detected dubious ownership|Authentication failed)|git root error)");
  if (asked_git.find(text)) return Gravity::complaint;
  const Gravity gravity = says(fatal)                         ? Gravity::fatal
                          : glog_error.find(text).has_value() ? Gravity::none
                          : says(error)                       ? Gravity::error
                          : says(complaint)                   ? Gravity::complaint
                                                              : Gravity::none;
  return gravity == Gravity::none || harmless.find(text) || says_it_goes_on(body) ? Gravity::none : gravity;
}

bool is_stack_row(std::string_view body) {
  static const Pattern row(R"(\[0x[0-9a-f]{6,}\]|\s[0-9A-F]{16}\s|^Image +PC +Routine)");
  return row.find(body).has_value();
}

/// Stack frames, rules, tables, headings, timings and the fields of a scheduler's footer, which follow an
/// error and show no work.
bool is_debris(const TailLine& line) {
  static const Pattern field(
      R"(^(?:(?:real|user|sys)\s+\d|[\d.]+(?:user|inputs)\W|#?\d+ +0x|\[ ?\d+\] |[A-Za-z()/ .-]{1,28}:(?: .{0,40})?$|\|.*\|$))");
  const std::string_view body = indented_body(line);
  return line.is_known || body.starts_with(' ') || body.starts_with('\t') || count_words(body) == 0 ||
         field.find(body) || is_stack_row(body);
}

bool shows_success(const TailLine& line) {
  static const Pattern success(
      R"((?i)\bsuccessful(?:ly)?\b|\bsucceeded\b|\bnormal(?:ly)? terminat|terminated normally)");
  return !line.is_known && success.find(body_of(line).substr(0, judged_bytes)) &&
         gravity_of(line) == Gravity::none;
}

bool shows_progress(const TailLine& line) {
  const std::string_view text = std::string_view(line.text).substr(0, line.body_start + judged_bytes);
  return !line.is_known && !body_of(line).starts_with('+') && progress_in(text);
}

/// It says that the job failed, and not why.
bool is_bare_status(std::string_view body) {
  static const Pattern status(
      R"((?i)(?:exit|return)(?:ed)?(?: with)?(?: exit)?[ _](?:code|status)|^\W*(?:[\w:]+ ){0,3}(?:has )?fail(?:ed|ure)\W*$|)"
      R"(^\W*(?:abort|exit)\w*\W*$|^STOP \d+$|error termination|compilation aborted|aborting (?:the run|execution)|stopping program|abnormal end|_abort: |see manual section|execution halted|ld returned \d|make\S*: \*\*\* .*Error \d|_are_fatal)");
  return status.find(body).has_value();
}

/// It only announces the reason, which is on the next line.
bool is_banner(std::string_view body) {
  static const Pattern bare(
      R"((?i)^\W*(?:fatal )?(?:error|abort)?(?: message)?\W*$|^\W*error in routine \S+ *(?:\(\d+\))?\W*$)");
  return body.ends_with(':') || bare.find(body);
}

/// A fault of the machine or of a library is no mistake of the user's, and a second try may get past it.
bool names_a_mistake(std::string_view reason) {
  static const Pattern mistake(
      R"((?i)no such (?:file|option)|not found|(?:can.?t|cannot|could not|unable to|failed to) (?:be )?(?:find|found|open|read|stat|access|parse|locate)|)"
      R"((?:does not|doesn't) exist|error opening|permission denied|invalid|illegal (?:value|option|\w+ command)|unrecognized|unknown(?::| (?:or|option|arg|command|key))|line \d+: |)"
      R"(usage:|has no attribute|object is not |syntax|undefined|not (?:been )?de(?:fined|clared)|undeclared|unbound variable|missing|required?s?\b|\bmust\b|expected|)"
      R"(not (?:specified|supported|a valid|allowed)|\bchoose\b|no rule to make|out of (?:range|bounds)|panicked at|there is no|)"
      R"(\.\w+:\d+(?::\d+)?: (?:fatal )?error|\.\w+\(\d+\): error|user input|^Error in .* :)");
  static const Pattern system(
      R"((?i)cuda|nccl|MPI_|\bucx\b|\bpmi|cudnn|cublas|socket|connect|timed? ?out|slurmstepd)");
  return mistake.find(reason) &&
         (!system.find(reason) || contains(reason, "No such file") || contains(reason, "not found"));
}

/// Programs that run under MPI name the rank in or above the message.
std::optional<int> rank_near(const Tail& tail, std::size_t first, std::size_t last) {
  static const Pattern rank(R"((?i)\b(?:rank|on proc|on node|on task):? +#?(?P<number>\d+)\b)");
  constexpr std::size_t heading_lines = 2;
  for (std::size_t at = last + 1; at-- > first - std::min(first, heading_lines);) {
    if (at >= first && tail[at].rank) return tail[at].rank;
    const auto number = to_int(rank.captures(tail[at].text)["number"]);
    if (number && (at >= first || contains(tail[at].text, "MPI"))) return number;
  }
  return std::nullopt;
}

/// A bare status often follows the reason, which no word need mark.
std::size_t line_before(const Tail& tail, std::size_t status) {
  constexpr std::size_t farthest_reason = 3;
  for (std::size_t at = status; at-- > status - std::min(status, farthest_reason) && !tail[at].is_known &&
                                !shows_progress(tail[at]);) {
    if (count_words(body_of(tail[at])) > 1 && !is_stack_row(body_of(tail[at]))) return at;
  }
  return status;
}

/// Empty unless the words tell of too little memory.
std::string lack_of_memory_in(std::string_view words) {
  static const Pattern lack(
      R"((?i)out ?of ?memory|(?:insufficient|not enough) memory|OOM killer|cannot allocate (?:vector|memory)|(?:failed|unable) to allocate memory)");
  static const Pattern gpu(R"((?i)cuda|gpu|device|\bhip)");
  return !lack.find(words) ? "" : gpu.find(words) ? "memory.gpu-oom" : "memory.host-oom";
}

struct Cluster {
  /// The places of its lines, the earliest first.
  std::vector<std::size_t> lines;
  bool is_near_the_end = false;
};

Cluster last_cluster(const Tail& tail) {
  Cluster cluster;
  int ordinary = 0;
  int gap = 0;
  for (std::size_t at = tail.size(); at-- > 0 && gap <= (cluster.lines.empty() ? farthest : longest_gap);) {
    const Gravity gravity = gravity_of(tail[at]);
    if (gravity < Gravity::error && shows_progress(tail[at])) break;
    const bool is_near = ordinary <= lines_allowed_after.at(static_cast<std::size_t>(gravity));
    if (gravity == Gravity::none || (gravity == Gravity::complaint && !is_near && gap > longest_gap)) {
      // A batch script may claim success whatever happened, so this is no end to the search.
      const int weight = shows_success(tail[at]) ? longest_gap : is_debris(tail[at]) ? 0 : 1;
      ordinary += weight;
      gap += weight;
      continue;
    }
    cluster.lines.insert(cluster.lines.begin(), at);
    cluster.is_near_the_end = cluster.is_near_the_end || is_near;
    gap = 0;
  }
  return cluster;
}

bool has_fatal_line(const Tail& tail, const Cluster& cluster) {
  return std::ranges::any_of(cluster.lines,
                             [&](std::size_t at) { return gravity_of(tail[at]) == Gravity::fatal; });
}

/// A program that complains of input after input is not giving up.
bool is_habit(const Tail& tail, const Cluster& cluster) {
  constexpr std::size_t many = 100;
  std::set<std::string> wordings;
  for (const std::size_t at : cluster.lines) {
    std::string words(body_of(tail[at]));
    std::erase_if(words, is_digit);
    wordings.insert(std::move(words));
  }
  return wordings.size() >= many && !has_fatal_line(tail, cluster);
}

/// Whether the program itself finishes its work after errors that are not fatal. A batch script says that the
/// job has finished whatever happened.
bool has_finished_after(const Tail& tail, const Cluster& cluster) {
  static const Pattern result(R"((?i)\b(?:finished|done|saved|wrote|written|writing)\b|\b)" +
                              std::string(completed));
  static const Pattern scripts(R"((?i)job|script|task|exit|slurm|wandb|\d:\d\d:\d\d \w* ?\d{4}|^\W*\w+\W*$)");
  if (has_fatal_line(tail, cluster)) return false;
  return std::ranges::any_of(std::span(tail).subspan(cluster.lines.back() + 1), [&](const TailLine& line) {
    return !line.is_known && result.find(body_of(line)) && !scripts.find(body_of(line));
  });
}

}  // namespace

bool tells_of_a_chore(std::string_view text) {
  static const Pattern chore(
      R"(slurmstepd\S* error: .*(?:cgroup|at some point|mpi/pmix\S*: _errhandler|[Uu]nable to (?:move|remove|unlink)|(?:unlink|rmdir)\()|)"
      R"(wandb: (?:ERROR )?(?:Error while calling|Network error|Error uploading|Internal wandb|Failed to (?:sample|detect|upload))|)"
      R"(\b(?:rm|rmdir): (?:cannot|failed to) remove|\bls: cannot access|mkdir: .*File exists|(?:before|configured to use) 'conda (?:de)?activate')");
  return chore.find(text).has_value();
}

Evidence quote_line(const std::string& source, std::uint64_t number, std::string_view text) {
  return {source, number, printable(trim(text), evidence_bytes)};
}

Evidence quote(const TailLine& line, const std::string& source) {
  return quote_line(source, line.number, line.text);
}

std::optional<Finding> last_words_in(const Tail& tail, const std::string& source) {
  const Cluster cluster = last_cluster(tail);
  if (cluster.lines.empty()) return std::nullopt;
  // The earliest of those that say most.
  const std::size_t first = std::ranges::max(cluster.lines, {}, [&](std::size_t at) {
    const std::string_view body = body_of(tail[at]);
    return std::tuple(!is_bare_status(body), !to_lower(body).starts_with("usage:"),
                      gravity_of(tail[at]) > Gravity::complaint);
  });
  std::size_t reason = first;
  for (std::size_t at = first + 1; at < std::min(first + 4, tail.size()) && is_banner(body_of(tail[reason]));
       ++at) {
    if (count_words(body_of(tail[at])) > 0 && !tail[at].is_known) reason = at;
  }
  // A message may go on, and name the mistake only then.
  std::string message;
  std::size_t telling = first;
  for (; telling <= std::min(reason + 2, tail.size() - 1); ++telling) {
    message += fmt::format("{} ", body_of(tail[telling]).substr(0, judged_bytes));
    if (names_a_mistake(message) || tail[std::min(telling + 1, tail.size() - 1)].is_known) break;
  }
  const bool has_reason = !is_bare_status(body_of(tail[reason]));
  const bool is_mistake = has_reason && names_a_mistake(message);
  const bool is_stop = any_glob_matches({"*SIGTERM*", "*SIGINT*", "*Keyboard*nterrupt*"}, tail[first].text);
  const bool is_outlived = !cluster.is_near_the_end || is_habit(tail, cluster) ||
                           (has_reason && !is_mistake && !is_stop && has_finished_after(tail, cluster));
  constexpr std::size_t summary_bytes = 200;
  const std::string memory = lack_of_memory_in(message);
  Finding finding{.cause = is_stop           ? "scheduler.stopped"
                           : !memory.empty() ? memory
                           : is_mistake      ? "user.error"
                                             : "unknown",
                  .role = Role::outcome,
                  .summary = printable(masked_part(tail[reason].text, body_of(tail[reason])), summary_bytes),
                  .rank = rank_near(tail, first, reason),
                  .survival = is_outlived ? Survival::likely : Survival::no,
                  .is_last_words = has_reason};
  if (!is_mistake) telling = has_reason ? reason : line_before(tail, first);
  for (const std::size_t at : std::set{first, reason, telling, cluster.lines.back()})
    finding.evidence.push_back(quote(tail[at], source));
  return finding;
}

LogEnd end_of(const Tail& tail, const std::string& source) {
  static const Pattern goodbye(
      R"((?i)\b(?:finished|done|succe\w+|normal(?:ly)? terminat\w+|end of|ended|total (?:\w+ )?time|)"
      R"(elapsed|wall ?(?:clock|time)|final|saved|max_\w+=\d+. reached)\b|^real\s+\d|wandb: (?:Synced|Find logs)|\b)" +
      std::string(completed));
  static const Pattern counter(R"((?P<done>\d+) ?/ ?(?P<all>\d+))");
  constexpr std::size_t goodbye_lines = 8;
  if (tail.empty()) return {};
  for (std::size_t after = 0; after < tail.size(); ++after) {
    const TailLine& line = tail[tail.size() - 1 - after];
    if (shows_progress(line)) {
      auto counts = counter.captures(line.text);
      // A full progress bar may be one epoch's of many.
      const bool is_last =
          !counts["all"].empty() && counts["done"] == counts["all"] && !contains(line.text, "%|");
      return {is_last || announces_completion(line.text), quote(line, source)};
    }
    if (after < goodbye_lines && !line.is_known &&
        (goodbye.find(body_of(line)) || announces_completion(body_of(line))))
      return {true, quote(line, source)};
  }
  return {false, quote(tail.back(), source)};
}

std::size_t lines_after_errors(const Tail& tail) {
  const auto after_errors = std::ranges::find(tail.rbegin(), tail.rend(), true, &TailLine::is_known);
  const std::ptrdiff_t ordinary = std::count_if(tail.rbegin(), after_errors, [](const TailLine& line) {
    return !line.is_warning && !indented_body(line).starts_with("  ") && gravity_of(line) == Gravity::none;
  });
  return 4 * ordinary > 3 * (after_errors - tail.rbegin()) ? static_cast<std::size_t>(ordinary) : 0;
}

}  // namespace gpurun
