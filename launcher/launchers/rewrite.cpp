#include "launchers/rewrite.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "launchers/flags.hpp"

namespace gpurun {
namespace {

using Value = std::optional<std::string>;

Value with_port(const std::string& address, const Correction& correction) {
  const std::size_t end = std::min(address.find('?'), address.size());
  if (!address.substr(0, end).ends_with(":" + correction.from)) return std::nullopt;
  return std::string(address).replace(end - correction.from.size(), correction.from.size(), correction.to);
}

/// Only what names the store: another flag with this number may point at the port's rightful holder.
void rewrite_port(JobSpec& job, const Correction& correction) {
  edit_flags(job.command, [&](const std::string& name, const std::string& value) -> Value {
    constexpr std::array store_words{"master", "main-process", "dist", "ddp", "rdzv"};
    const bool names_store =
        std::ranges::any_of(store_words, [&](const char* word) { return contains(name, word); });
    if (value == correction.from && names_store && contains(name, "-p")) return correction.to;
    return names_store || value.starts_with("tcp://") ? with_port(value, correction) : std::nullopt;
  });
  for (const char* variable : {"MASTER_PORT", "PET_MASTER_PORT"}) {
    // torchrun's default, which no flag or variable may show.
    const bool is_implicit = !job.env.contains(variable) && correction.from == "29500" && variable[0] == 'P';
    if (is_implicit || job.variable(variable) == correction.from) job.env[variable] = correction.to;
  }
  if (const Value endpoint = with_port(job.variable("PET_RDZV_ENDPOINT"), correction))
    job.env["PET_RDZV_ENDPOINT"] = *endpoint;
}

void rewrite_backend(JobSpec& job, const Correction& correction) {
  edit_flags(job.command, [&](const std::string& name, const std::string& value) -> Value {
    const bool names_it =
        contains(name, "backend") && !contains(name, "rdzv") && to_lower(value) == to_lower(correction.from);
    return names_it ? Value(correction.to) : std::nullopt;
  });
}

void rewrite_rank_count(JobSpec& job, const Correction& correction) {
  bool done = false;  // The script may have a flag of the same name.
  edit_flags(job.command, [&](const std::string& name, const std::string& value) -> Value {
    const bool names_it = name.starts_with("nproc") || name == "np" || name == "n" ||
                          name == "num-processes" || name == "num-gpus";
    return names_it && value == correction.from && !std::exchange(done, true) ? Value(correction.to)
                                                                              : std::nullopt;
  });
  if (job.variable("PET_NPROC_PER_NODE") == correction.from) job.env["PET_NPROC_PER_NODE"] = correction.to;
}

Value scaled(const std::string& value, bool halve) {
  if (const auto whole = to_int(value))
    return halve && *whole < 2 ? Value() : cat(halve ? *whole / 2 : 2LL * *whole);
  const auto number = to_double(value);
  if (!number) return std::nullopt;
  std::array<char, 32> text{};
  return std::string(text.data(), std::to_chars(text.begin(), text.end(), *number * (halve ? 0.5 : 2)).ptr);
}

}  // namespace

const Strings& agent_corrections() {
  static const Strings ids{"backend", "fewer-ranks",     "port",     "rank-env", "renumber",
                           "timeout", "local-rank-flag", "tcp-store"};
  return ids;
}

bool overrides_script(const JobSpec& job, const Correction& correction) {
  return correction.env.size() == 1 && correction.from != job.variable(correction.env.begin()->first);
}

std::optional<JobSpec> with_correction(const JobSpec& job, const Correction& correction,
                                       bool ranks_have_agent) {
  if ((correction.id == "rank-env" || correction.id == "tcp-store") && !ranks_have_agent) return std::nullopt;
  JobSpec next = job;
  if (!correction.host.empty()) {
    next.corrections.push_back(correction);
    return next;
  }
  next.edit_env(correction.env);
  if (correction.id == "port") rewrite_port(next, correction);
  if (correction.id == "fewer-ranks") rewrite_rank_count(next, correction);
  if (correction.id == "backend" && !ranks_have_agent) rewrite_backend(next, correction);
  const bool agent_acts = ranks_have_agent && (std::ranges::count(agent_corrections(), correction.id) > 0 ||
                                               overrides_script(job, correction));
  if (!agent_acts && next.command == job.command && next.env == job.env) return std::nullopt;
  next.corrections.push_back(correction);
  return next;
}

std::optional<Correction> edit_argument(Strings& command, const ArgumentEdit& edit) {
  const std::string name = flag_name(edit.flag);
  const std::string change = to_lower(edit.change);
  // What an argument does to the results is for the policy's author to know.
  Correction done{.id = "args", .risk = CorrectionClass::changes_results};
  if (change == "remove") {
    done.from = edit.flag;
    done.description = cat(edit.flag, " removed");
    return remove_flag(command, name) ? std::optional(done) : std::nullopt;
  }
  const bool scales = change == "halve" || change == "double";
  bool present = std::ranges::any_of(
      command, [&](const auto& word) { return word.starts_with('-') && flag_name(word) == name; });
  const int changed =
      change == "add" ? 0
                      : edit_flags(command, [&](const std::string& flag, const std::string& value) -> Value {
                          if (flag != name) return std::nullopt;
                          present = true;
                          Value next = scales ? scaled(value, change == "halve") : edit.change;
                          if (!next || next == value) return std::nullopt;
                          done.from = cat(edit.flag, " ", value);
                          done.to = cat(edit.flag, " ", *next);
                          return next;
                        });
  if (changed == 0) {
    if (present || scales || shell_text_index(command)) return std::nullopt;
    command.push_back(edit.flag);
    if (change != "add") command.push_back(edit.change);
    done.to = change == "add" ? edit.flag : cat(edit.flag, " ", edit.change);
  }
  done.description = done.to;
  return done;
}

}  // namespace gpurun
