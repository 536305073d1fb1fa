#include "config/options.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/secrets.hpp"

namespace gpurun {
namespace {

// clang-format off
constexpr Option option_table[] = {
  {"policy", "NAME|FILE", &Policy::base, "default, observe, resilient, or a policy file"},
  {"allow", "CLASS|CORRECTION", &Policy::allow, "permit more corrections: slower, changes-results, or one by its id; rerun repeats any start-up"},
  {"apply", "CORRECTION", &Policy::apply, "make a correction from the start, as a repaired run prints it"},
  {"restartable", "", &Policy::restartable, "the job may be started again after training began"},
  {"max-attempts", "N", &Policy::max_attempts, "all attempts, the first included (3)"},
  {"backoff", "DURATION", &Policy::backoff, "wait before a retry that corrects nothing; doubles each time (0s)"},
  {"refill-after", "DURATION", &Policy::refill_after, "an attempt that worked for this long resets the count of attempts (1h)"},
  {"grace", "DURATION", &Policy::grace, "time between SIGTERM and SIGKILL (40s)"},
  {"rendezvous-timeout", "DURATION", &Policy::rendezvous_timeout, "end a job whose ranks have not all connected by then"},
  {"hang-timeout", "DURATION", &Policy::hang_timeout, "end a job in which ranks have waited that long for another"},
  {"stall-timeout", "DURATION", &Policy::stall_timeout, "end a job in which no rank has shown progress for that long"},
  {"silence-timeout", "DURATION", &Policy::silence_timeout, "end a job that prints no progress line for that long"},
  {"progress-pattern", "REGEX", &Policy::progress_pattern, "what a progress line looks like; its first number is the step"},
  {"checkpoints", "PATTERN", &Policy::checkpoints, "where the job saves, if not by PyTorch or safetensors: a path with wildcards"},
  {"spares", "N", &Policy::spares, "keep that many of the allocation's nodes back, to replace any that fails"},
  {"save-before", "DURATION", &Policy::save_before, "that long before Slurm's time limit: wait for a checkpoint, stop, and requeue"},
  {"save-signal", "NAME", &Policy::save_signal, "the signal that has the ranks save then"},
  {"check", "", &Policy::check, "run `gpurun check` first, and do not start an unfit job"},
  {"end-leftovers", "", &Policy::end_leftovers, "end all that the job left behind, detached work too"},
  {"observe", "", &Policy::observe, "never kill or retry; say what would be done"},
  {"report", "FILE", &Policy::report, "write the JSON report there"},
  {"metrics", "FILE", &Policy::metrics, "keep a Prometheus textfile current there"},
  {"notify", "COMMAND", &Policy::notify, "run it when the job ends, is retried, stalls, slows down or diverges"},
  {"plugin", "FILE", &Policy::plugins, "one more detector plugin"},
  {"rules", "FILE", &Policy::rules, "one more rule pack"},
  {"coordinator", "HOST:PORT", &Policy::coordinator, "with one gpurun on each node: where the first of them listens"},
  {"members", "N", &Policy::members, "how many gpuruns the job has; 1 makes this one act alone"},
  {"member", "I", &Policy::member, "which of them this is, from 0"},
  {"key-file", "FILE", &Policy::key_file, "the private file that those gpuruns share"},
  {"drain", "CAUSE", &Policy::drain, "let `gpurun slurm` drain a node for this cause"},
  {"no-history", "", &Policy::no_history, "keep no record of this run"},
  {"no-agent", "", &Policy::no_agent, "do not load the Python agent into the job"},
  {"quiet", "", &Policy::quiet, "print no notes while the job runs"},
};
// clang-format on

struct Setter {
  Policy& policy;
  const YamlValue& value;
  bool names_file;

  void operator()(bool Policy::*field) const { policy.*field = value.boolean(); }
  void operator()(int Policy::*field) const {
    policy.*field = value.integer(field == &Policy::spares ? 0 : 1);
  }
  void operator()(std::optional<int> Policy::*field) const {
    const bool unset = value.is_null() || value.keyword() == "auto";
    policy.*field = unset ? std::nullopt : std::optional(value.integer(field == &Policy::member ? 0 : 1));
  }
  void operator()(Seconds Policy::*field) const { policy.*field = value.duration(); }
  void operator()(std::optional<Seconds> Policy::*field) const {
    const bool none = value.is_null() || value.keyword() == "none" || value.keyword() == "off";
    // As with `timeout`, zero means no deadline.
    policy.*field = none || value.duration() == 0 ? std::nullopt : std::optional(value.duration());
  }
  void operator()(std::string Policy::*field) const {
    policy.*field = value.is_null() ? "" : value.line();
    if (field == &Policy::checkpoints) policy.checkpoints = expand_home(policy.checkpoints);
    if (field == &Policy::save_signal && !policy.save_signal.empty() &&
        !save_signal_named(policy.save_signal))
      value.reject(fmt::format("unknown signal `{}`", policy.save_signal),
                   "write one of USR1, USR2, TERM, INT, HUP, URG and ALRM");
    if (names_file && !(policy.*field).empty()) policy.*field = resolve_path(policy.*field, value.origin());
  }
  void operator()(Strings Policy::*field) const {
    for (const auto& item : value.list()) {
      const std::string path = resolve_path(item.line(), item.origin());
      if (!path_exists(path)) item.reject(fmt::format("cannot read {}: {}", path, errno_text()));
      if (std::ranges::count(policy.*field, path) == 0) (policy.*field).push_back(path);
    }
  }
  void operator()(std::optional<YamlValue> Policy::*field) const {
    const bool none = value.is_null() || join(value.texts(), "").empty();
    policy.*field = none ? std::nullopt : std::optional(value);
    learn_secrets({}, value.texts());
  }
  void operator()(std::vector<YamlValue> Policy::*field) const {
    for (const auto& item : value.list()) (policy.*field).push_back(item);
  }
};

struct Speller {
  const Policy& policy;

  std::string operator()(bool Policy::*field) const { return policy.*field ? "true" : "false"; }
  std::string operator()(int Policy::*field) const { return fmt::to_string(policy.*field); }
  std::string operator()(std::optional<int> Policy::*field) const {
    const auto& number = policy.*field;
    return number ? fmt::to_string(*number) : "auto";
  }
  std::string operator()(Seconds Policy::*field) const { return format_duration(policy.*field); }
  std::string operator()(std::optional<Seconds> Policy::*field) const {
    const auto& deadline = policy.*field;
    return deadline ? format_duration(*deadline) : "none";
  }
  std::string operator()(std::string Policy::*field) const { return yaml_word(masked(policy.*field)); }
  std::string operator()(Strings Policy::*field) const { return yaml_list(policy.*field); }
  std::string operator()(std::optional<YamlValue> Policy::*field) const {
    const auto& command = policy.*field;
    return !command             ? yaml_word("")
           : command->is_list() ? yaml_list(masked_command(command->texts()))
                                : yaml_word(masked(command->text()));
  }
  std::string operator()(std::vector<YamlValue> Policy::*field) const {
    Strings words;
    for (const auto& item : policy.*field)
      words.push_back(field == &Policy::apply ? item.text() : item.keyword());
    return yaml_list(masked_command(words));
  }
};

}  // namespace

std::string Option::variable() const { return "GPURUN_" + to_upper(replace_all(name, "-", "_")); }

bool Option::is_list() const {
  return std::holds_alternative<Strings Policy::*>(field) ||
         std::holds_alternative<std::vector<YamlValue> Policy::*>(field);
}

void Option::set(Policy& policy, const YamlValue& value) const {
  std::visit(Setter{policy, value, names_file()}, field);
  policy.origins[std::string(name)] = value.origin();
}

std::string Option::spell(const Policy& policy) const { return std::visit(Speller{policy}, field); }

std::span<const Option> all_options() { return option_table; }

const Option* find_option(std::string_view name) {
  const auto* const found = std::ranges::find(option_table, name, &Option::name);
  return found == std::end(option_table) ? nullptr : found;
}

Strings option_names() {
  Strings names;
  for (const Option& option : option_table) names.emplace_back(option.name);
  return names;
}

std::string resolve_path(const std::string& path, const Origin& origin) {
  if (std::string at_home = expand_home(path); at_home != path) return at_home;
  // A policy that comes through a pipe has no folder.
  if (origin.name == "/dev/stdin" || origin.name.starts_with("/dev/fd/") || origin.name.starts_with("/proc/"))
    return path;
  const auto slash = origin.name.rfind('/');
  if (origin.line == 0 || path.starts_with('/') || slash == std::string::npos) return path;
  return origin.name.substr(0, slash + 1) + path;
}

}  // namespace gpurun
