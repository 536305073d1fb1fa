#pragma once

#include <optional>
#include <vector>

#include "model/finding.hpp"

namespace gpurun {

// Judges the end of a stream by how programs in general give up, so that it needs no rule for any of them.

/// One of a stream's last lines.
struct TailLine {
  std::uint64_t number = 0;
  std::string text;
  /// Where the text starts after the prefixes of collectors, launchers and loggers.
  std::size_t body_start = 0;
  std::optional<int> rank;
  bool is_warning = false;
  /// A rule, or the reader of tracebacks, has dealt with it.
  bool is_known = false;
};
using Tail = std::vector<TailLine>;

constexpr std::size_t evidence_bytes = 1000;

Evidence quote_line(const std::string& source, std::uint64_t number, std::string_view text);
Evidence quote(const TailLine& line, const std::string& source);

/// Slurm, a tracker, conda and a script's clean-up complain of their own chores, also in jobs that go well.
bool tells_of_a_chore(std::string_view text);

/// A fatal-looking line that no progress follows, and the line that says why. If much other output follows,
/// the job has likely survived it.
std::optional<Finding> last_words_in(const Tail& tail, const std::string& source);

LogEnd end_of(const Tail& tail, const std::string& source);

/// How many ordinary lines follow the last known one. None if they may be part of an error's report.
std::size_t lines_after_errors(const Tail& tail);

}  // namespace gpurun
