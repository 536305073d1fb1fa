#pragma once

#include <optional>
#include <string_view>

#include "base/text.hpp"

namespace gpurun {

/// How a job ended, as Slurm, PBS, LSF or Kubernetes wrote it into the log.
struct FooterVerdict {
  /// Slurm's word for it: COMPLETED, FAILED, TIMEOUT, CANCELLED, PREEMPTED, OUT_OF_MEMORY or NODE_FAIL.
  std::string state;
  /// As a shell gives it; 0 if it is not known.
  int status = 0;

  [[nodiscard]] bool is_success() const { return state == "COMPLETED"; }
};

/// A line that holds none of these has no verdict.
Strings footer_triggers();

/// `text` is a trimmed line without its prefix.
std::optional<FooterVerdict> footer_verdict_in(std::string_view text);

inline constexpr std::string_view start_of_report = "Sender: LSF System";
inline constexpr std::string_view end_of_report = "The output (if any) ";
/// LSF may put its report above the job's output, and then says so with this line.
inline constexpr std::string_view output_follows_report = "The output (if any) follows:";

}  // namespace gpurun
