#include "views/html_steps.hpp"

#include <cmath>
#include <span>

#include "views/html_timeline.hpp"
#include "views/ledger_text.hpp"
#include "views/message.hpp"
#include "views/status_screen.hpp"

namespace gpurun {

Html step_time_chart(const RunRecord& run) {
  double top = 0;
  for (const AttemptRecord& attempt : run.attempts) {
    for (const Steps::Point& point : attempt.steps.points) top = std::max(top, point.seconds);
  }
  if (top <= 0) return {};
  Html columns;
  for (const AttemptRecord& attempt : run.attempts) {
    const double offset = attempt.started - run.attempts[0].started;
    const auto& points = attempt.steps.points;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const auto& [time, step, seconds] = points[i];
      // A stall between two points stays a gap.
      const double took = 2 * seconds * static_cast<double>(step - (i == 0 ? 0 : points[i - 1].step));
      const double from = std::max(i == 0 ? time - took / 2 : points[i - 1].time, time - took);
      columns += Html::element(
          "i", {},
          fmt::format("left:{};width:{};height:{}", percent(offset + from, run.seconds()),
                      percent(time - from, run.seconds()), percent(seconds, top)),
          fmt::format("attempt {}, step {}: {}", attempt.number, step, spell_step_time(seconds)));
    }
  }
  const Html scale =
      Html::element("span.scale", labelled("span", spell_step_time(top)) + labelled("span", "0"));
  return labelled("h2", "Time of a step") +
         Html::element(
             "div.timeline",
             Html::element("div.row", scale + Html::element("span.chart", columns)) + axis(run.seconds()));
}

Html ledger_chart(const RunRecord& run) {
  const Ledger ledger = ledger_of(run);
  const auto goodput = ledger.goodput();
  if (!goodput) return {};
  Html rows;
  for (const auto& [name, seconds] : ledger.parts()) {
    if (seconds < 0.05) continue;
    const char* const style = name == "productive"                  ? "finished"
                              : name == "lost" || name == "stalled" ? "failed"
                                                                    : "ended";
    rows += timeline_row(
        style, name, bar("whole", 0, seconds, ledger.total, ""),
        fmt::format("{} ({}%)", spell_seconds(seconds), std::lround(100 * seconds / ledger.total)));
  }
  return labelled("h2", fmt::format("Where the time went: goodput {}%", std::lround(100 * *goodput))) +
         Html::element("div.timeline", rows) + labelled("p.hint", describe_cost_of_failures(run));
}

Html waiting_chart(const AttemptRecord& attempt) {
  constexpr std::size_t most_rows = 16;
  std::vector<RankRecord> ranks = attempt.ranks;
  std::erase_if(ranks, [](const RankRecord& rank) { return !rank.waiting; });
  if (ranks.empty()) return {};
  std::ranges::stable_sort(ranks, {}, &RankRecord::waiting);
  const auto row = [](const std::string& name, double share) {
    return timeline_row("waits", name, bar("whole", 0, share, 1, ""),
                        fmt::format("{}%", std::lround(100 * share)));
  };
  const std::size_t singles = ranks.size() > most_rows ? most_rows / 2 : ranks.size();
  Html rows;
  for (const RankRecord& rank : std::span(ranks).first(singles))
    rows += row(fmt::format("rank {} on {}", rank.rank, rank.host), rank.waiting.value_or(0));
  if (singles < ranks.size())
    rows += row(fmt::format("the other {} ranks (median)", ranks.size() - singles),
                ranks[(singles + ranks.size()) / 2].waiting.value_or(0));
  return labelled("h3", "Waiting for the other ranks") +
         labelled("p.hint", "As a share of a typical step. The rank that waits least sets the pace.") +
         Html::element("div.timeline", rows);
}

}  // namespace gpurun
