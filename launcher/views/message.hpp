#pragma once

#include <string>

#include "base/error.hpp"
#include "model/run_record.hpp"

namespace gpurun {

/// Words gpurun's messages for a person. Every text that passes through is made `printable`.
class MessageStyle {
 public:
  /// In colour if `fd` is a terminal and NO_COLOR is not set.
  static MessageStyle for_descriptor(int fd);
  explicit MessageStyle(bool colour) : colour_(colour) {}

  struct Context {
    std::string severity = "error";
    /// 0 for a saved log.
    int attempt = 0;
    std::string action;
    std::vector<std::string> offers;
  };

  [[nodiscard]] std::string finding(const Finding& finding, const Context& context) const;
  /// One line: `gpurun: warning: text`.
  [[nodiscard]] std::string line(const std::string& severity, const std::string& text) const;
  /// With the file's own line, where the error has one.
  /// For a saved log that shows no failure: how it ends, and the errors that the job outlived.
  [[nodiscard]] std::string log_end(const LogEnd& end, const std::vector<Finding>& findings) const;
  [[nodiscard]] std::string user_error(const UserError& error) const;

 private:
  [[nodiscard]] std::string paint(const char* code, const std::string& text) const;
  [[nodiscard]] std::string labelled(const std::string& label, const std::string& text) const;
  [[nodiscard]] std::string heading(const std::string& severity, const std::string& tag,
                                    const std::string& text) const;

  bool colour_;
};

/// "rank 3 on node0, at train.py:12 in main", as far as it is known.
std::string whereabouts(const Finding& finding);
/// "ranks 0-5, 8 and 9"
std::string spell_ranks(const RankSet& ranks);
/// Rounded for a person: "3.1s", "4m5s", "2h10m".
std::string spell_seconds(double seconds);
/// In the local time zone.
std::string spell_time(double since_1970);
/// For a shell, with secrets masked.
std::string spell_command(const std::vector<std::string>& command);
/// Whether a command for reuse would reach the reader as it is: not cut, and with no character replaced.
bool can_be_shown_whole(const std::string& command);
/// A stored run that is still `running` is "unfinished": its gpurun may have been killed.
std::string_view spell_outcome(Outcome outcome);
/// "status 1 after 5m3s and 840 steps"
std::string describe_end(const RunRecord& run, const AttemptRecord& attempt);
/// Its id, and when and where it ran.
std::string describe_run(const RunRecord& run);

}  // namespace gpurun
