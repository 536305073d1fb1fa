#include "detect/text_analysis.hpp"

#include <algorithm>

#include "text/traceback_reader.hpp"

namespace gpurun {
namespace {

/// Whether some rank failed only because another had, in which case torchrun's "first" may be wrong.
bool has_victims(const std::vector<Finding>& findings) {
  return std::ranges::any_of(findings, [](const Finding& finding) {
    return finding.role == Role::consequence && finding.survival == Survival::no && !finding.evidence.empty();
  });
}

const RankExit* find_exit(const std::vector<RankExit>& exits,
                          const std::function<bool(const RankExit&)>& test) {
  const auto found =
      std::ranges::find_if(exits, [&](const RankExit& exit) { return exit.rank && test(exit); });
  return found == exits.end() ? nullptr : &*found;
}

}  // namespace

TextAnalysis::TextAnalysis(const std::vector<Rule>& all_rules, std::size_t site_count, Fields job_env)
    : rules(all_rules), site_rule_count(site_count), env(std::move(job_env)) {
  for (const Rule& rule : rules) matcher.add(rule.match);
  for (const auto& trigger : TracebackReader::triggers()) matcher.add_trigger(trigger);
  for (const auto& trigger : TorchrunReport::triggers()) matcher.add_trigger(trigger);
  for (const char line_end : {'\n', '\r'})
    matcher.add_trigger(fmt::format("{}{}", shells_word_for_sigkill, line_end));
}

int TextAnalysis::watch(const std::string& expression, bool is_for_progress) {
  const int id = matcher.add(Pattern(expression));
  if (is_for_progress) progress_watches.insert(id);
  return id;
}

std::uint64_t TextAnalysis::report(Finding finding, std::string_view gist) {
  finding.time = now;
  const auto [order, is_new, dropped] = log.add(std::move(finding), gist);
  survival.forget(dropped);
  if (is_new && on_new_finding) on_new_finding(*log.find(order));
  return order;
}

std::vector<Finding> TextAnalysis::attributed_findings() const {
  std::vector<Finding> findings = log.all();
  const bool first_is_culprit =
      !has_victims(findings) &&
      std::ranges::count_if(exits, [](const RankExit& exit) { return exit.rank && exit.first; }) == 1;
  for (Finding& finding : findings) {
    if (finding.reporter.is_bystander) continue;
    const std::optional<int> label = finding.reporter.label;
    const std::optional<int> local_rank = finding.reporter.local_rank;
    if (!finding.rank && label && !launcher_labels.contains(*label)) finding.rank = label;

    const RankExit* exit = find_exit(exits, [&](const RankExit& known) {
      if (finding.pid && known.pid == finding.pid) return true;
      return finding.rank ? known.rank == finding.rank : local_rank && known.local_rank == local_rank;
    });
    if (exit == nullptr && !finding.rank && !local_rank && first_is_culprit &&
        finding.role >= Role::exception) {
      exit = find_exit(exits, [](const RankExit& known) { return known.first; });
    }
    if (exit != nullptr) {
      if (!finding.rank) finding.rank = exit->rank;
      if (finding.host.empty()) finding.host = exit->host;
    } else if (!finding.rank && std::ranges::all_of(exits, [](const RankExit& known) {
                 return !known.rank || known.rank == known.local_rank;
               })) {
      finding.rank = local_rank;
    }
    if (finding.rank && std::exchange(finding.reporter.is_unnamed, false))
      finding.summary.replace(0, some_rank.size(), fmt::format("rank {}", *finding.rank));
  }
  return findings;
}

}  // namespace gpurun
