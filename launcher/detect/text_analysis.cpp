#include "detect/text_analysis.hpp"

#include <algorithm>
#include <csignal>

#include "detect/nan_loss.hpp"
#include "text/scheduler_footer.hpp"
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

/// The first process that a launcher other than torchrun saw fail, by the rules that read its words.
std::vector<RankExit> exits_named_in(const std::vector<Finding>& findings) {
  const auto first = std::ranges::find_if(findings, [](const Finding& finding) {
    return (finding.role == Role::outcome || finding.role == Role::abort || finding.role == Role::crash) &&
           finding.survival == Survival::no && finding.rank && finding.captures.contains("rank");
  });
  // A task that is a launcher itself, such as DeepSpeed's, has the number of a node.
  const bool has_inner_launcher = std::any_of(findings.begin(), first, [](const Finding& finding) {
    return finding.role == Role::outcome && finding.survival == Survival::no &&
           finding.reporter.is_bystander &&
           (finding.chain != 0 || contains(finding.evidence.back().text, "exits with return code"));
  });
  if (first == findings.end() || has_inner_launcher) return {};
  return {{.rank = first->rank, .local_rank = first->rank, .host = first->host, .first = true}};
}

bool is_sruns(const Finding& finding) {
  return !finding.evidence.empty() && finding.evidence.back().text.starts_with("srun: ");
}

/// MPICH and Intel MPI start one proxy on each node through srun.
bool is_hydras(const Finding& finding) {
  return !finding.evidence.empty() && (contains(finding.evidence.back().text, " RUNNING AT ") ||
                                       contains(finding.evidence.back().text, " EXIT STRING: "));
}

}  // namespace

TextAnalysis::TextAnalysis(const std::vector<Rule>& all_rules, std::size_t site_count, Fields job_env)
    : rules(all_rules), site_rule_count(site_count), env(std::move(job_env)) {
  for (const Rule& rule : rules) matcher.add(rule.match);
  for (const Strings& triggers :
       {TracebackReader::triggers(), TorchrunReport::triggers(), footer_triggers(), NanLoss::triggers()}) {
    for (const auto& trigger : triggers) matcher.add_trigger(trigger);
  }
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

void TextAnalysis::look_for_python(std::string_view text) {
  static const Pattern python(
      R"((?i:python|torch|tensorflow|wandb)|\.py\b|\bc10d?\b|ProcessGroup|\[rank\d|(?:Runtime|Value|OS|Import|Memory|Assertion)Error)");
  shows_python = shows_python || python.find(text);
}

std::vector<Finding> TextAnalysis::attributed_findings() const {
  std::vector<Finding> findings = log.all();
  // Where srun's tasks are launchers, a task's number is a node's.
  const bool tasks_are_nodes = !torchrun_exits.empty() || std::ranges::any_of(findings, is_hydras);
  for (Finding& finding : findings) {
    if (tasks_are_nodes && is_sruns(finding)) finding.rank.reset();
  }
  const std::vector<RankExit>& exits = torchrun_exits.empty() ? exits_named_in(findings) : torchrun_exits;
  const bool first_is_culprit =
      !has_victims(findings) &&
      std::ranges::count_if(exits, [](const RankExit& exit) { return exit.rank && exit.first; }) == 1;
  for (Finding& finding : findings) {
    finding.is_native = !shows_python;
    if (tasks_are_nodes && is_sruns(finding)) continue;
    // torchrun tells of a rank's death by SIGINT only if it got none itself.
    const RankExit* const interrupted =
        finding.role == Role::stop && finding.has_traceback
            ? find_exit(exits, [](const RankExit& known) { return known.first && known.code == -SIGINT; })
            : nullptr;
    if (interrupted != nullptr && !finding.rank) finding.rank = interrupted->rank;
    if (finding.reporter.is_bystander) continue;
    const std::optional<int> label = finding.reporter.label;
    const std::optional<int> local_rank = finding.reporter.local_rank;
    if (!finding.rank && label && !launcher_labels.contains(*label)) finding.rank = label;

    const RankExit* exit = find_exit(exits, [&](const RankExit& known) {
      if (finding.pid && known.pid == finding.pid) return true;
      return finding.rank ? known.rank == finding.rank : local_rank && known.local_rank == local_rank;
    });
    // Which rank went first says nothing of what was seen while they all ran.
    if (exit == nullptr && !finding.rank && !local_rank && first_is_culprit &&
        finding.urgency == Urgency::none &&
        (finding.role >= Role::exception || finding.is_last_words ||
         (torchrun_exits.empty() && finding.role != Role::consequence && finding.role != Role::stop))) {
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
