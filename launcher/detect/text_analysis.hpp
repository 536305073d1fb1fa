#pragma once

#include <functional>
#include <set>
#include <vector>

#include "detect/rule_pack.hpp"
#include "detect/survival_watch.hpp"
#include "model/event.hpp"
#include "text/matcher.hpp"
#include "text/torchrun_report.hpp"

namespace gpurun {

/// All that a shell prints for a command that got SIGKILL. It is too short for a rule to be quick.
inline constexpr std::string_view shells_word_for_sigkill = "Killed";

/// What the readers of one job's streams share: the patterns, the findings, and the launcher's account.
struct TextAnalysis {
  /// `all_rules` must outlive it. Of several rules that match a line, the first `site_count` win.
  TextAnalysis(const std::vector<Rule>& all_rules, std::size_t site_count, Fields job_env);

  /// Adds a pattern whose lines go to `on_watched_line`. Returns the id that they come with. Quoted code and
  /// a launcher's or gpurun's own lines go there only for a pattern that `is_for_progress`.
  int watch(const std::string& expression, bool is_for_progress = false);
  /// Logs a finding, and announces it if it is new.
  std::uint64_t report(Finding finding, std::string_view gist);
  void look_for_python(std::string_view text);
  /// The findings, with the ranks and hosts that only the launcher's later account could give.
  [[nodiscard]] std::vector<Finding> attributed_findings() const;

  const std::vector<Rule>& rules;
  std::size_t site_rule_count;
  Fields env;
  /// The first ids are the indices of the rules.
  Matcher matcher;
  std::set<int> progress_watches;
  FindingLog log;
  SurvivalWatch survival{log};
  std::uint64_t last_chain = 0;
  std::vector<RankExit> torchrun_exits;
  /// Labels under which a torchrun wrote: they number nodes, not ranks.
  std::set<int> launcher_labels;
  bool shows_python = false;
  /// Of the streams that have ended, the first that shows the job finishing, or else the first.
  std::optional<LogEnd> end;
  /// Seconds into the attempt at which the text being read arrived.
  double now = 0;

  std::function<void(const Finding&)> on_new_finding;
  std::function<void(int id, Event)> on_watched_line;
};

}  // namespace gpurun
