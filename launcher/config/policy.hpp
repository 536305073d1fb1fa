#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/duration.hpp"
#include "base/yaml_value.hpp"
#include "launchers/argument_edit.hpp"

namespace gpurun {

enum class Action {
  annotate,  ///< Report it; never end or start the job because of it.
  kill,      ///< End the job as soon as it is seen.
  retry,     ///< Start again, where that is safe, even with no correction to try.
  repair,    ///< End the job on proof; start again with a correction, or if it is restartable.
  requeue,   ///< As `retry`, but Slurm starts it again, away from the faulty node.
};

/// One item of a policy's `on` list.
struct PolicyEntry {
  /// Patterns, each with its place.
  std::vector<YamlValue> causes;
  Action action = Action::repair;
  /// How many retries it may grant; by default, all that `max_attempts` leaves.
  std::optional<int> times;
  std::optional<Seconds> backoff;
  EnvironmentEdits env;
  std::vector<ArgumentEdit> args;
  Strings run;
  Origin origin;
  /// It has nothing but `run`, and leaves the action to later entries.
  bool only_runs = false;
  /// The user wrote it, not the site or gpurun, so its `retry` is consent to run the job again.
  bool is_users = false;
  bool is_built_in = false;

  /// For a message: its file and line, or the name of the built-in policy that it is from.
  [[nodiscard]] std::string source() const;
  [[nodiscard]] bool matches(const std::string& cause) const;
  /// It has the cause itself, not only a pattern that matches it.
  [[nodiscard]] bool names(const std::string& cause) const;
};

/// The settings of one run, after all layers. docs/policies.md describes them.
struct Policy {
  std::string base = "default";
  bool observe = false;
  std::vector<YamlValue> allow;
  std::vector<YamlValue> apply;
  bool restartable = false;
  int max_attempts = 1;
  Seconds grace = 0;
  Seconds backoff = 0;
  std::optional<Seconds> refill_after;
  std::optional<Seconds> rendezvous_timeout;
  std::optional<Seconds> hang_timeout;
  std::optional<Seconds> stall_timeout;
  std::string progress_pattern;
  std::optional<Seconds> silence_timeout;
  /// A shell pattern for the checkpoints that the agent does not see.
  std::string checkpoints;
  int spares = 0;
  std::optional<Seconds> save_before;
  std::string save_signal;
  bool check = false;
  bool end_leftovers = false;
  std::string report;
  std::string metrics;
  /// A command for the shell, or its words.
  std::optional<YamlValue> notify;
  Strings plugins;
  Strings rules;
  bool no_agent = false;
  bool quiet = false;
  bool no_history = false;
  std::string coordinator;
  std::optional<int> members;
  std::optional<int> member;
  std::string key_file;
  /// The causes for which Slurm's hooks drain a node.
  std::vector<YamlValue> drain;
  /// The first match wins.
  std::vector<PolicyEntry> entries;

  /// By key: where each value was last set.
  std::map<std::string, Origin> origins;
  bool grace_is_users = false;
  bool has_own_entries = false;
  /// The policy that was only found in the working folder, the keys skipped in it, and its rule packs.
  struct Found {
    std::string file;
    Strings skipped;
    Strings rules;
  } found;

  [[nodiscard]] bool permits(const Correction& correction) const;
  /// `--allow rerun`: a start-up may be run again, whatever it changed.
  [[nodiscard]] bool allows_rerun() const;
  /// The entry that decides the action.
  [[nodiscard]] const PolicyEntry& entry_for(const std::string& cause) const;
  /// The matching entries that have a hook, up to and including the one that decides.
  [[nodiscard]] std::vector<const PolicyEntry*> hooks_for(const std::string& cause) const;
};

/// `USR1`, `SIGUSR1` or its number, in either letter case.
std::optional<int> save_signal_named(const std::string& name);

PolicyEntry read_entry(const YamlValue& value);
/// One line of YAML that `read_entry` reads back, with secrets masked.
std::string spell_entry(const PolicyEntry& entry);
/// Quotes a value where YAML needs it.
std::string yaml_word(const std::string& text);
std::string yaml_list(const Strings& words);

}  // namespace gpurun
