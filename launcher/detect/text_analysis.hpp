#pragma once

#include <functional>
#include <set>
#include <vector>

#include "detect/finding_draft.hpp"
#include "detect/line_memo.hpp"
#include "detect/pattern_budget.hpp"
#include "detect/survival_watch.hpp"
#include "detect/torchrun_report.hpp"
#include "model/event.hpp"
#include "stream/pattern_set.hpp"

namespace gpurun {

/// The rules' patterns, with the rules' indices as ids, and the words that the readers themselves wait for.
PatternSet index_rules(const std::vector<Rule>& rules);

/// What the readers of one job's streams share: the patterns, the findings, and the launcher's account.
struct TextAnalysis {
  /// A whole line, and too short for a rule to stay on the fast path.
  static constexpr std::string_view shells_word_for_sigkill = "Killed";
  /// `all_rules` must outlive it. Of several rules that match a line, the first `site_count` win.
  TextAnalysis(const std::vector<Rule>& all_rules, PatternSet index, std::size_t site_count, Fields job_env)
      : rules(all_rules), site_rule_count(site_count), env(std::move(job_env)), patterns(std::move(index)) {}

  /// Adds a pattern whose lines go to `on_watched_line`. Returns the id that they come with. Quoted code and
  /// a launcher's or gpurun's own lines go there only for a pattern that `is_for_progress`.
  int watch(const std::string& expression, bool is_for_progress = false);
  /// Logs a finding, and announces it if it is new.
  std::uint64_t report(Finding finding, std::string_view gist);
  /// For the caller to fill in, for a finding that the log has just taken without text.
  FindingDraft& new_draft(std::uint64_t order);
  /// A finding in the log, with its text. Null once it has been dropped.
  Finding* find_worded(std::uint64_t order);
  /// The findings, with the ranks and hosts that only the launcher's later account could give.
  [[nodiscard]] std::vector<Finding> attributed_findings();

  const std::vector<Rule>& rules;
  std::size_t site_rule_count;
  Fields env;
  PatternSet patterns;
  std::set<int> progress_watches;
  /// Of the line being read.
  TextSketch sketch;
  LineMemo memo{patterns, rules};
  PatternBudget budget{patterns, rules};
  FindingLog log;
  SurvivalWatch survival{log};
  std::vector<RankExit> exits;
  /// Labels under which a torchrun wrote: they number nodes, not ranks.
  std::set<int> launcher_labels;
  /// Seconds into the attempt at which the text being read arrived.
  double now = 0;
  /// Without them every line is read afresh and every finding worded at once, for tests to compare with.
  bool takes_shortcuts = true;

  std::function<void(const Finding&)> on_new_finding;
  std::function<void(int id, Event)> on_watched_line;

  /// By place in the log, with the order of the finding that waits for it.
  std::vector<std::pair<std::uint64_t, FindingDraft>> drafts;
};

}  // namespace gpurun
