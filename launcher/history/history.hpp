#pragma once

#include <optional>

#include "base/text.hpp"
#include "model/run_record.hpp"

namespace gpurun {

/// The user's past runs: a report in a file for each, so that any number of gpuruns on any number of hosts
/// can share the folder without a lock, and a damaged one hides no other.
class History {
 public:
  static constexpr std::size_t max_runs = 500;
  /// Runs that went well are counted apart, so that they never push a failure out.
  static constexpr std::size_t max_plain_runs = 200;
  static constexpr std::size_t max_bytes = 64U << 20U;
  static constexpr std::size_t max_run_bytes = 4U << 20U;

  /// In the state folder. Without a home it is empty, and keeps nothing.
  History();

  static std::string new_id();

  /// Adds or replaces the run, and forgets the oldest beyond the limits. Returns 0 or errno.
  [[nodiscard]] int keep(RunRecord run) const;

  /// The files, the oldest first.
  [[nodiscard]] Strings entries() const;

  /// The latest run of this command, and as this member, in an earlier start of the same Slurm job.
  [[nodiscard]] std::optional<RunRecord> find_requeued(const RunRecord& current) const;

 private:
  void prune() const;
  void prune_plain() const;

  std::string folder_;
};

/// Throws a UserError.
RunRecord load_report(const std::string& path);

bool is_earlier_start(const RunRecord& earlier, const RunRecord& current);

/// Whether it is more than a healthy run with a few warnings.
bool has_findings(const RunRecord& run);

}  // namespace gpurun
