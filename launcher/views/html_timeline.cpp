#include "views/html_timeline.hpp"

#include <gpurun/text.hpp>

#include <cmath>

#include "views/message.hpp"

namespace gpurun {
namespace {

enum class Fate { first, same, own_error, victim, ended, finished };

struct FateWords {
  std::string_view style;
  std::string_view label;
};

constexpr std::array<FateWords, 6> fate_words{{{"first", "first failure"},
                                               {"same", "same error"},
                                               {"own", "another error"},
                                               {"victim", "victim"},
                                               {"ended", "ended with the job"},
                                               {"finished", "finished"}}};
constexpr std::size_t most_single_rows = 16;
constexpr std::size_t most_cells = 8192;

const FateWords& words_for(Fate fate) { return fate_words.at(static_cast<std::size_t>(fate)); }

std::map<int, Fate> fates_in(const AttemptRecord& attempt) {
  std::map<int, Fate> fates;
  for (const RankRecord& rank : attempt.ranks)
    fates[rank.rank] = attempt.exit_code == 0 ? Fate::finished : Fate::ended;
  if (!attempt.diagnosis.cause) return fates;
  const Finding& cause = *attempt.diagnosis.cause;
  for (const Finding& other : attempt.diagnosis.findings) {
    const bool is_own =
        other.cause == "user.error" || other.cause.starts_with("memory.") || other.cause.starts_with("cuda.");
    if (other.rank && is_own) fates[*other.rank] = Fate::own_error;
  }
  for (const int rank : cause.victims) fates[rank] = Fate::victim;
  for (const int rank : cause.also_ranks) fates[rank] = Fate::same;
  if (cause.rank) fates[*cause.rank] = Fate::first;
  return fates;
}

/// From the earliest of the ranks to the latest. Without the agent's word, all that is known is the attempt.
Html phases(const AttemptRecord& attempt, const std::set<int>& ranks, Fate fate) {
  const double whole = attempt.seconds;
  RankRecord span{.started = whole};
  const auto keep_earlier = [](std::optional<double>& known, const std::optional<double>& time) {
    if (time) known = std::min(known.value_or(*time), *time);
  };
  for (const RankRecord& rank : attempt.ranks) {
    if (!ranks.contains(rank.rank)) continue;
    span.started = std::min(span.started, rank.started);
    keep_earlier(span.met, rank.met);
    keep_earlier(span.training, rank.training);
    span.ended = std::max(span.ended.value_or(0), rank.ended.value_or(whole));
  }
  const double end = span.ended.value_or(whole);
  Html bars = span.ended ? bar("starting", span.started, end, whole, "starting")
                         : bar("unseen", 0, whole, whole, "no record from this rank");
  if (span.met)
    bars += bar("met", *span.met, end, whole, "met the other ranks at " + spell_seconds(*span.met));
  if (span.training)
    bars += bar("training", *span.training, end, whole, "training from " + spell_seconds(*span.training));
  const double failed = attempt.diagnosis.cause ? attempt.diagnosis.cause->time : 0;
  const double at = fate == Fate::first && failed > 0 ? std::min(failed, end) : end;
  return bars + Html::element("span.mark", {}, "left:" + percent(at, whole),
                              fmt::format("{} at {}", words_for(fate).label, spell_seconds(at)));
}

Html rank_map(const std::map<int, Fate>& fates, const std::map<int, std::string>& hosts) {
  Html cells;
  std::size_t count = 0;
  for (const auto& [rank, fate] : fates) {
    if (++count > most_cells && fate != Fate::first) continue;
    const std::string host = hosts.contains(rank) ? " on " + hosts.at(rank) : "";
    cells += Html::element(fmt::format("i.{}", words_for(fate).style), {}, {},
                           fmt::format("rank {}{}: {}", rank, host, words_for(fate).label));
  }
  return labelled("p.hint", fmt::format("One cell for each rank{}. Point at one for its number and host.",
                                        count > most_cells ? fmt::format(", cut at {}", most_cells) : "")) +
         Html::element("div.map", cells);
}

}  // namespace

std::string percent(double part, double whole) {
  const long tenths = std::lround(std::clamp(whole > 0 ? 1000 * part / whole : 0, 0.0, 1000.0));
  return fmt::format("{}.{}%", tenths / 10, tenths % 10);
}

Html bar(std::string_view style, double from, double to, double whole, std::string_view title) {
  return Html::element(fmt::format("span.bar.{}", style), {},
                       fmt::format("left:{};width:{}", percent(from, whole), percent(to - from, whole)),
                       title);
}

Html timeline_row(std::string_view style, const std::string& name, const Html& bars,
                  std::string_view outcome) {
  return Html::element(
      fmt::format("div.row.{}", style),
      labelled("span.name", name) + Html::element("span.track", bars) + labelled("span.fate", outcome));
}

Html axis(double whole) {
  Html marks;
  for (int quarter = 0; quarter <= 4; ++quarter)
    marks += labelled("span", spell_seconds(whole * quarter / 4));
  return Html::element("div.row.axis", Html::element("span") + Html::element("span.marks", marks));
}

Html attempts_timeline(const RunRecord& run) {
  std::vector<double> starts;
  double end = 0;
  for (const AttemptRecord& attempt : run.attempts) {
    starts.push_back(std::max(end, attempt.started - run.attempts[0].started));
    end = starts.back() + attempt.seconds;
  }
  Html rows;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const AttemptRecord& attempt = run.attempts[i];
    const auto& cause = attempt.diagnosis.cause;
    const bool failed = cause || attempt.exit_code != 0;
    rows += timeline_row(
        failed                      ? "failed"
        : run.is_under_way(attempt) ? "ended"
                                    : "finished",
        fmt::format("attempt {}", attempt.number),
        bar("whole", starts[i], starts[i] + attempt.seconds, end, spell_seconds(attempt.seconds)),
        cause                       ? cause->cause
        : failed                    ? "failed"
        : run.is_under_way(attempt) ? "unfinished"
                                    : "succeeded");
  }
  return Html::element("div.timeline", rows + axis(end));
}

Html ranks_timeline(const AttemptRecord& attempt) {
  const std::map<int, Fate> fates = fates_in(attempt);
  if (fates.empty()) return {};
  std::map<int, std::string> hosts;
  for (const RankRecord& rank : attempt.ranks) hosts[rank.rank] = rank.host;
  if (const auto& cause = attempt.diagnosis.cause; cause && cause->rank && !cause->host.empty())
    hosts[*cause->rank] = cause->host;
  const bool is_grouped = fates.size() > most_single_rows;
  std::map<std::pair<Fate, int>, std::set<int>> groups;
  for (const auto& [rank, fate] : fates) groups[{fate, is_grouped ? 0 : rank}].insert(rank);
  Html rows;
  for (const auto& [key, ranks] : groups) {
    const bool is_one = ranks.size() == 1;
    const std::string host = is_one && hosts.contains(*ranks.begin()) ? " on " + hosts[*ranks.begin()] : "";
    rows += timeline_row(
        words_for(key.first).style, plugin::spell_ranks(ranks) + host, phases(attempt, ranks, key.first),
        fmt::format("{}{}", words_for(key.first).label, is_one ? "" : fmt::format(" ({})", ranks.size())));
  }
  Html legend;
  for (const char* phase : {"starting", "met", "training"})
    legend += Html::element(fmt::format("i.{}", phase)) + Html::text(phase);
  return Html::element("div.timeline", rows + axis(attempt.seconds) + Html::element("p.legend", legend)) +
         (is_grouped ? rank_map(fates, hosts) : Html());
}

}  // namespace gpurun
