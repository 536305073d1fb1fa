#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpurun {

/// What a cause implies. The policy and the run loop go by these, and compare no ids.
struct CauseTraits {
  /// Starting the job again, unchanged, can help.
  bool may_pass = false;
  /// It can only arise before training, so its text alone shows a failure of start-up.
  bool before_training = false;
  /// torchrun fails of it while it opens its store, before it has started any rank.
  bool at_store = false;
  /// The same for a launcher that can't start its ranks at all.
  bool at_spawn = false;
  /// Someone meant the job to end.
  bool is_stop = false;
  /// The user's own program is at fault.
  bool is_bug = false;
  /// The job did nothing but wait before it, for a time that may be unknown.
  bool is_wait = false;
  /// A connection between ranks failed, as it would if a host were lost.
  bool is_transport = false;
  /// It arises while a model is compiled, so before that model has run.
  bool in_compiler = false;
  /// The job goes on, and its results are sound. Only an entry that names it can end the job for it.
  bool is_only_news = false;
  /// Another node would not have it.
  bool blames_node = false;
};

/// The one source of `gpurun explain`, docs/causes.md and the advice of findings that bring none.
struct CauseInfo {
  std::string_view id;
  CauseTraits traits;
  std::string_view meaning;
  std::string_view symptom;
  std::string_view reason;
  std::string_view fix;
  std::string_view false_alarms;
  /// In place of a `fix` that is for Python, where nothing shows that the job is a Python program.
  std::string_view native_fix;
};

std::span<const CauseInfo> known_causes();
std::vector<std::string> known_cause_ids();
/// Null for a cause that a site's own rule or plugin made up.
const CauseInfo* find_cause(std::string_view id);

/// A cause that a site made up has none, unless it is named `rendezvous.SOMETHING`.
CauseTraits traits_of(std::string_view id);

}  // namespace gpurun
