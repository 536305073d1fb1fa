#include "views/html_report.hpp"

#include <gpurun/text.hpp>

#include "model/causes.hpp"
#include "views/html_steps.hpp"
#include "views/html_timeline.hpp"
#include "views/message.hpp"

namespace gpurun {
namespace {

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --ink: #1c2128; --dim: #59636e; --paper: #fff; --panel: #f4f6f8; --line: #d1d9e0;
  --red: #cf222e; --amber: #b76e00; --green: #1a7f37; --grey: #8c959f; --blue: #3b82d6; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6edf3; --dim: #9aa4af; --paper: #0d1117; --panel: #181e26;
  --line: #343c46; --red: #ff6b64; --amber: #e3a22e; --green: #46c05c; } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 66rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; line-height: 1.25; margin: .4rem 0; } h2 { margin: 2.2rem 0 .6rem; font-size: 1.15rem; }
h3 { font-size: 1rem; margin: 0; } p { margin: .3rem 0; } b { margin-right: .4em; }
pre { background: var(--panel); padding: .5rem .7rem; margin: .5rem 0; border-radius: 5px; white-space: pre-wrap; font-size: 13px; }
pre > span { display: block; } .hint, .legend, .marks { color: var(--dim); font-size: 13px; }
.first, .failed, .killed { --tone: var(--red); } .same, .own, .interrupted { --tone: var(--amber); }
.victim, .ended { --tone: var(--grey); } .finished, .succeeded, .repaired { --tone: var(--green); }
.outcome { color: var(--paper); background: var(--tone, var(--grey)); padding: .1rem .6rem; border-radius: 1rem; font-weight: 600; }
.card { border: 1px solid var(--line); border-left: 4px solid var(--tone, var(--line)); border-radius: 5px; padding: .7rem 1rem; margin: .8rem 0; }
.row { display: grid; grid-template-columns: 23% 1fr 21%; gap: .9rem; align-items: center; padding: .15rem .4rem; font-size: 14px; }
.row.first { font-weight: 700; color: var(--red); outline: 2px solid var(--red); border-radius: 4px; margin-bottom: .2rem; }
.track { position: relative; height: 14px; background: var(--panel); } .marks { display: flex; justify-content: space-between; }
.bar { position: absolute; height: 100%; min-width: 2px; } .whole { background: var(--tone); } .fate { color: var(--tone); }
.starting { background: #c3d9f3; } .met { background: #82b1e8; } .training { background: var(--blue); }
.unseen { border-bottom: 2px dotted var(--grey); height: 50%; }
.mark { position: absolute; top: -2px; width: 5px; height: 18px; margin-left: -2px; background: var(--tone); }
.first .mark { width: 14px; height: 14px; top: 0; margin-left: -7px; transform: rotate(45deg); }
.legend { margin-left: 24%; } .legend i { display: inline-block; width: 1.2em; height: .8em; margin: 0 .3em 0 1em; }
.map { display: grid; grid-template-columns: repeat(64, 1fr); gap: 2px; } .map i { aspect-ratio: 1; background: var(--tone); opacity: .45; }
.map .first { opacity: 1; outline: 3px solid var(--red); z-index: 1; } .map .same, .map .own { opacity: .9; }
table { border-collapse: collapse; margin: .8rem 0; font-size: 14px; } tr.failed { color: var(--red); font-weight: 600; }
th, td { text-align: left; padding: .25rem 1.4rem .25rem 0; border-bottom: 1px solid var(--line); }
.chart { position: relative; height: 7rem; background: var(--panel); } .chart i { position: absolute; bottom: 0; min-width: 1px; padding-right: 1px; background: var(--blue); }
.scale { display: flex; flex-direction: column; justify-content: space-between; height: 7rem; text-align: right; color: var(--dim); font-size: 13px; }
.waits { --tone: var(--amber); } .timeline + h3 { margin-top: 1rem; }
summary { cursor: pointer; color: var(--dim); margin: .6rem 0; }
</style>
)";

Html remark(std::string_view label, std::string_view text) {
  return text.empty() ? Html() : Html::element("p", labelled("b", label) + Html::text(text));
}

Html quoted_lines(const Strings& lines) {
  Html all;
  for (const auto& line : lines) all += labelled("span", line);
  return lines.empty() ? all : Html::element("pre", all);
}

Html table_row(std::string_view name, std::string_view cell, const Strings& texts) {
  Html cells;
  for (const auto& text : texts) cells += labelled(cell, text);
  return Html::element(name, cells);
}

Html finding_card(const Finding& finding, bool is_cause) {
  Html card = labelled("h3", fmt::format("{}: {}", finding.cause, finding.summary)) +
              labelled("p.hint", whereabouts(finding));
  Strings evidence;
  for (const auto& [source, line, text] : finding.evidence)
    evidence.push_back(fmt::format("{}{}  {}", source, line > 0 ? fmt::format(":{}", line) : "", text));
  card += quoted_lines(evidence);
  if (!finding.also_ranks.empty()) card += remark("Same error", spell_ranks(finding.also_ranks));
  if (!finding.victims.empty())
    card += remark("Victims", spell_ranks(finding.victims) + ", which only failed because of this");
  for (const auto& note : finding.notes) card += remark("Note", note);
  card += quoted_lines(finding.details);
  for (const auto& advice : is_cause ? finding.advice : Strings()) card += remark("Help", advice);
  return Html::element(is_cause ? "div.card.failed" : "div.card", card);
}

Html corrections_table(const std::vector<Correction>& corrections) {
  Html rows = table_row("tr", "th", {"Correction in force", "Class", "Change"});
  for (const Correction& correction : corrections)
    rows += table_row("tr", "td",
                      {correction.id, fmt::to_string(name_of(correction.risk)), describe(correction)});
  return corrections.empty() ? Html() : Html::element("table", rows);
}

Html gpu_table(const std::vector<GpuRecord>& gpus) {
  Html rows = table_row("tr", "th", {"GPU", "Model", "UUID", "State"});
  for (const auto& [index, name, uuid, fault] : gpus)
    rows += table_row(fault.empty() ? "tr" : "tr.failed", "td",
                      {fmt::to_string(index), name, uuid, fault.empty() ? "no fault reported" : fault});
  return gpus.empty() ? Html() : Html::element("table", rows);
}

Html attempt_section(const RunRecord& run, const AttemptRecord& attempt) {
  Html section = labelled("h2", fmt::format("Attempt {}: {}", attempt.number, describe_end(run, attempt)));
  section += corrections_table(attempt.corrections);
  if (attempt.diagnosis.cause) section += finding_card(*attempt.diagnosis.cause, true);
  section += remark("Action", attempt.action) + ranks_timeline(attempt) + waiting_chart(attempt) +
             gpu_table(attempt.gpus);
  Html others;
  int count = 0;
  for (const Finding& finding : attempt.diagnosis.findings) {
    const bool is_notice = traits_of(finding.cause).is_only_news || finding.cause == "training.diverged";
    (is_notice ? section : others) += finding_card(finding, false);
    count += is_notice ? 0 : 1;
  }
  return count == 0 ? section
                    : section + Html::element(
                                    "details",
                                    labelled("summary", fmt::format("Other findings ({})", count)) + others);
}

bool failed_alike(const AttemptRecord& one, const AttemptRecord& other) {
  const auto& [first, second] = std::tie(one.diagnosis.cause, other.diagnosis.cause);
  return first && second && first->cause == second->cause && first->frame == second->frame &&
         first->rank == second->rank && one.exit_code == other.exit_code &&
         one.corrections.size() == other.corrections.size();
}

/// Of attempts that failed alike, the last is shown, since it says what gpurun did in the end.
Html attempt_sections(const RunRecord& run) {
  Html sections;
  for (auto first = run.attempts.begin(); first != run.attempts.end();) {
    auto last = first;
    Html folded;
    for (; last + 1 != run.attempts.end() && failed_alike(*last, *(last + 1)); ++last)
      folded += attempt_section(run, *last);
    sections += attempt_section(run, *last);
    const std::string which = last - first == 1
                                  ? fmt::format("Attempt {}", first->number)
                                  : fmt::format("Attempts {} to {}", first->number, last->number - 1);
    if (last != first)
      sections += Html::element("details", labelled("summary", which + " failed in the same way") + folded);
    first = last + 1;
  }
  return sections;
}

std::string how_it_ended(const RunRecord& run) {
  const AttemptRecord& last = run.attempts.back();
  if (last.diagnosis.cause) return last.diagnosis.cause->summary;
  const std::string time = spell_seconds(run.seconds());
  if (run.is_under_way(last))
    return fmt::format("The job had run for {}, and was in attempt {}", time, last.number);
  if (last.exit_code != 0) return fmt::format("The job ended with status {} after {}", last.exit_code, time);
  return fmt::format("The job finished after {}{}", time,
                     last.number > 1 ? fmt::format(", in attempt {}", last.number) : "");
}

}  // namespace

std::string html_report(const RunRecord& run) {
  const std::string headline = how_it_ended(run);
  const std::string_view outcome = spell_outcome(run.outcome);
  // The outcome is one of our own words.
  Html body = labelled(fmt::format("span.outcome.{}", outcome), outcome) + labelled("h1", headline) +
              labelled("p.hint", describe_run(run)) + quoted_lines({spell_command(run.command)}) +
              attempts_timeline(run);
  if (!run.next_time.empty() && can_be_shown_whole(run.next_time))
    body += remark("Next time", "This succeeds at once:") + quoted_lines({run.next_time});
  body += ledger_chart(run) + step_time_chart(run) + attempt_sections(run);
  return fmt::format("{}{}</html>\n", page_head,
                     (labelled("title", "gpurun: " + headline) + Html::element("body", body)).markup());
}

}  // namespace gpurun
