#pragma once

#include <optional>
#include <string>

#include "detect/text_analysis.hpp"
#include "model/text_source.hpp"
#include "text/line_scanner.hpp"
#include "text/traceback_reader.hpp"

namespace gpurun {

/// Takes the rank from a path like torchrun's `attempt_0/3/stderr.log`, Open MPI's `rank.3/stderr`, or
/// `rank3.log`.
TextSource source_for_file(const std::string& path);

/// Turns one stream of the job's text into findings: rules, tracebacks and torchrun's own account.
class LogReader final : private LineSink {
 public:
  struct Line;

  LogReader(TextAnalysis& analysis, TextSource source);

  void feed(std::string_view bytes) { scanner_.feed(bytes); }
  void finish();
  /// The last lines that may say why the job ended.
  [[nodiscard]] std::vector<Evidence> excerpt() const;

 private:
  void on_line(std::string_view text, std::uint64_t number) override;
  [[nodiscard]] bool wants_every_line() const override {
    return lines_to_follow_ > 0 || analysis_.survival.is_following();
  }

  [[nodiscard]] bool follows_an_excuse() const;
  bool read_launcher_line(const Line& line);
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
  /// The last exception that no rule knew, whose message may start on the next line.
  std::uint64_t last_plain_exception_ = 0;
};

}  // namespace gpurun
