#pragma once

#include <optional>
#include <string>

#include "detect/text_analysis.hpp"
#include "detect/traceback_reader.hpp"
#include "stream/line_scanner.hpp"

namespace gpurun {

/// A stream of text, and what is known of its writer apart from the text.
struct TextSource {
  std::string name;
  std::optional<int> rank;
  std::optional<int> pid;
  std::string host;
  /// False for text that has no lines to point to, such as an exception that the agent sent.
  bool numbered = true;
  /// The text is an exception that ended its process.
  bool fatal = false;
  std::optional<int> local_rank;
};

/// Takes the rank from a path like torchrun's `attempt_0/3/stderr.log`, Open MPI's `rank.3/stderr`, or
/// `rank3.log`.
TextSource source_for_file(const std::string& path);

/// Turns one stream of the job's text into findings: rules, tracebacks and torchrun's own account.
class LogReader final : private LineSink {
 public:
  LogReader(TextAnalysis& analysis, TextSource source);

  void feed(std::string_view bytes) { scanner_.feed(bytes); }
  void finish();
  /// The last lines that may say why the job ended.
  [[nodiscard]] std::vector<Evidence> excerpt() const;

 private:
  struct Line;

  void on_line(std::string_view text, std::uint64_t number) override;
  [[nodiscard]] bool wants_every_line() const override {
    return lines_to_follow_ > 0 || analysis_.survival.is_following();
  }

  [[nodiscard]] bool follows_an_excuse() const;
  bool read_launcher_line(const Line& line);
  bool apply_rules(const Line& line);
  [[nodiscard]] static std::optional<Role> role_on(const Line& line, const Rule& rule,
                                                   const LineFacts::Match& match);
  void report_match(const Line& line, LineFacts::Match& match, Role role);
  void report_plain_exception(const Line& line);
  /// `rank` and `host` are what the line's pattern caught.
  [[nodiscard]] FindingLog::Sighting sighting_on(const Line& line, Role role, bool from_bystander,
                                                 std::string_view rank = {},
                                                 std::string_view host = {}) const;
  /// `match` is null for a finding that no rule made.
  std::uint64_t report(Finding finding, const Line& line, const FindingLog::Sighting& sighting,
                       const LineFacts::Match* match);
  void add_marks(Finding& finding, const Line& line, const Rule* rule) const;
  void follow(std::uint64_t order, Role role, bool explains_others, const Line& line);
  void pass_to_plugin(const Line& line, const LineFacts::Match& match);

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
