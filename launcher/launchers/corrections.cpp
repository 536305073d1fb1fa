#include "launchers/corrections.hpp"

#include <utility>

#include "base/overloaded.hpp"
#include "launchers/flags.hpp"

namespace gpurun {
namespace {

Edits edits_of(const Correction& correction, const JobSpec& job, bool has_agent) {
  const CorrectionKind* const kind = find_correction_kind(correction.id);
  if (kind != nullptr && kind->needs_agent && !has_agent) return {};
  Edits edits = kind != nullptr && kind->edits != nullptr ? kind->edits(correction, job, has_agent) : Edits();
  for (const auto& [name, value] : correction.env) edits.emplace_back(SetVariable{name, value});
  if (has_agent && (kind != nullptr || overrides_script(job, correction))) edits.emplace_back(AskAgent());
  return edits;
}

/// Returns whether it changes anything.
bool make_edit(const Edit& edit, JobSpec& job) {
  const auto set_variable = [&](const SetVariable& variable) {
    const Fields before = job.env;
    job.edit_env({{variable.name, variable.value}});
    return job.env != before;
  };
  const auto set_flag = [&](const SetFlag& flag) {
    bool is_done = false;
    edit_flags(job.command, [&](const std::string& name, const std::string& value) {
      const bool is_it = name == flag.name && value == flag.from && !std::exchange(is_done, true);
      return is_it ? std::optional(flag.to) : std::nullopt;
    });
    return is_done;
  };
  return std::visit(Overloaded{set_variable, set_flag, [](AskAgent) { return true; }}, edit);
}

}  // namespace

bool overrides_script(const JobSpec& job, const Correction& correction) {
  return correction.env.size() == 1 && correction.from != job.variable(correction.env.begin()->first);
}

bool depends_on_gpus(const Correction& correction) {
  const CorrectionKind* const kind = find_correction_kind(correction.id);
  // The list that the user meant is the same on every host.
  return (kind != nullptr && kind->counts_gpus) ||
         (correction.env.contains("CUDA_VISIBLE_DEVICES") && correction.id != "device-list");
}

std::optional<JobSpec> with_correction(const JobSpec& job, const Correction& correction, bool has_agent) {
  JobSpec next = job;
  next.corrections.push_back(correction);
  if (!correction.host.empty() || correction.id == set_aside_id) return next;
  bool is_changed = false;
  for (const Edit& edit : edits_of(correction, job, has_agent)) is_changed |= make_edit(edit, next);
  return is_changed ? std::optional(next) : std::nullopt;
}

}  // namespace gpurun
