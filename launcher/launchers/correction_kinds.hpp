#pragma once

#include <span>
#include <variant>

#include "model/job_spec.hpp"

namespace gpurun {

/// A variable without a value is unset.
struct SetVariable {
  std::string name;
  std::optional<std::string> value;
};

/// Changes the first flag that has this name, as `flag_name` spells it, and the value `from`.
struct SetFlag {
  std::string name;
  std::string from;
  std::string to;
};

/// Leaves it to the Python agent, which sees the values that are written in the script.
struct AskAgent {};

using Edit = std::variant<SetVariable, SetFlag, AskAgent>;
using Edits = std::vector<Edit>;

/// A correction that does more than set variables. One that only sets variables needs no entry here: its rule
/// or plugin says all. The agent's corrections.py acts on each of these ids.
struct CorrectionKind {
  /// What `from` and `to` are, as `--apply ID:FROM->TO` gives them.
  enum class Values { none, numbers, durations, words };

  std::string_view id;
  Values values = Values::words;
  /// The class that it has at least.
  CorrectionClass risk = CorrectionClass::neutral;
  /// Without the agent it can do nothing.
  bool needs_agent = false;
  /// It follows from the number of GPUs on one host.
  bool counts_gpus = false;
  /// What it changes in the job's command and variables. May be null.
  Edits (*edits)(const Correction& correction, const JobSpec& job, bool has_agent) = nullptr;
  /// For one that all members of a job make alike: whether the values that another member sent are safe to
  /// use, and how to word them. Null if each member must find its own.
  bool (*is_safe)(const Correction& heard) = nullptr;
  std::string_view wording;
};

std::span<const CorrectionKind> correction_kinds();

/// Null for any other id.
const CorrectionKind* find_correction_kind(std::string_view id);

/// A short word of letters, digits and `others`, which no shell or program would take for more.
bool is_plain_word(const std::string& text, std::string_view others);

}  // namespace gpurun
