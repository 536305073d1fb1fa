#pragma once

#include "detect/rule_pack.hpp"
#include "stream/span.hpp"

namespace gpurun {

/// What it takes to put a line's finding into words. That costs far more than reading the line, so in a flood
/// it waits until the finding is known to be kept.
struct FindingDraft {
  static constexpr std::size_t evidence_bytes = 1000;
  static constexpr std::size_t summary_bytes = 200;

  /// Null for an exception that no rule knows, and for a finding that has its summary already.
  const Rule* rule = nullptr;
  std::string line;
  std::size_t prefix_length = 0;
  Span subject;
  Span matched;
  std::string source;
  std::uint64_t line_number = 0;
  std::optional<int> label;
  std::optional<int> local_rank;
  std::optional<double> stamp;
  double time = 0;

  /// Adds the text and the evidence to a finding that has its cause, role and sighting. `env` is the job's.
  void write_into(Finding& finding, const Fields& env) const;
};

/// The part of a line that shows what `matched`.
std::string_view quote_from(std::string_view line, std::size_t prefix_length, Span matched);

}  // namespace gpurun
