#pragma once

#include <deque>
#include <optional>
#include <string>

#include "detect/appended_runs.hpp"
#include "detect/exception_message.hpp"
#include "detect/last_words.hpp"
#include "detect/nan_loss.hpp"
#include "detect/text_analysis.hpp"
#include "model/text_source.hpp"
#include "text/collector_prefix.hpp"
#include "text/line_scanner.hpp"
#include "text/traceback_reader.hpp"

namespace gpurun {

/// Takes the rank from a path like torchrun's `attempt_0/3/stderr.log`, Open MPI's `rank.3/stderr`, or
/// `rank3.log`.
TextSource source_for_file(const std::string& path);

/// Turns one stream of the job's text into findings: rules, tracebacks, the accounts of torchrun and
/// the scheduler, and the program's last words.
class LogReader final : private LineSink {
 public:
  struct Line;

  LogReader(TextAnalysis& analysis, TextSource source);

  void feed(std::string_view bytes);
  void finish();
  /// The last lines that may say why the job ended.
  [[nodiscard]] std::vector<Evidence> excerpt() const;

 private:
  void on_line(std::string_view text, std::uint64_t number) override;
  [[nodiscard]] bool wants_every_line() const override {
    return lines_to_follow_ > 0 || analysis_.survival.is_following();
  }

  [[nodiscard]] bool follows_an_excuse() const;
  /// The line before is a warning that ends in a colon, and tells of no failure.
  [[nodiscard]] bool is_quoted_by_a_warning() const;
  void learn_opening(std::string_view bytes);
  [[nodiscard]] LinePrefix prefix_of(std::string_view text) const;
  [[nodiscard]] Tail tail() const;
  void judge_ending();
  /// Returns false for a line that is the program's ordinary output.
  bool interpret(Line& line);
  bool read_footer(const Line& line);
  bool read_launcher_line(const Line& line);
  void read_rest_of_message(const Line& line);
  /// PyTorch ends the message of an NCCL error with "Last error:", and then NCCL's own words.
  void read_nccls_reason(const Line& line);
  /// Tries the rules on an exception's line together with this one, if this one is its wrapped rest.
  void apply_rules_across_break(const Line& line);
  bool apply_rules(const Line& line);
  void report_match(const Line& line, const Matcher::Match& match, Role role);
  void report_plain_exception(const Line& line);
  /// Adds who printed the line, as far as the finding does not say.
  void attribute(Finding& finding, const Line& line) const;
  /// `matched` is the part of the line to show, or empty for all of it.
  void report(Finding finding, const Line& line, std::string_view matched = {});
  void pass_to_plugin(const Line& line, const Matcher::Match& match);

  TextAnalysis& analysis_;
  TextSource source_;
  LineScanner scanner_;
  TracebackReader tracebacks_;
  TorchrunReport torchrun_;
  int lines_to_follow_ = 0;
  bool in_own_message_ = false;
  std::optional<std::vector<Evidence>> before_launcher_;
  CollectorPrefix collector_;
  /// Only for a saved log.
  std::optional<AppendedRuns> runs_;
  NanLoss nan_loss_;
  Evidence last_footer_;
  /// The first line of LSF's report while that is being read, or 0.
  std::uint64_t report_start_ = 0;
  bool has_input_ = false;

  /// The last exception that no rule knew, and the search for its real message if it is a wrapper.
  std::uint64_t last_plain_exception_ = 0;
  bool is_repeat_ = false;
  std::uint64_t wrapper_writer_ = 0;
  std::optional<WrappedMessage> wrapped_;
  std::uint64_t announcing_chain_ = 0;
  /// The last exception's text so far, while the next line may be the rest of it.
  struct Unbroken {
    std::string text;
    std::size_t last_piece;
    std::size_t body_start;
    std::uint64_t writer;
    TracebackLine part;
  };
  std::optional<Unbroken> unbroken_;

  /// The process that a launcher named last. The lines just below are about that one.
  struct {
    std::optional<int> rank;
    std::string host;
    std::uint64_t line = 0;
  } announced_;
  /// A launcher has seen a process fail, and so it is the one that stops the others.
  enum class LauncherEnd { no, saw_failure, stops_others } launcher_end_ = LauncherEnd::no;
  /// The numbers of the latest lines that `interpret` has dealt with, in order.
  std::deque<std::uint64_t> known_lines_;
};

}  // namespace gpurun
