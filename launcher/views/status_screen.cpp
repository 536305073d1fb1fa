#include "views/status_screen.hpp"

#include <gpurun/text.hpp>

#include <cmath>

#include "views/ledger_text.hpp"
#include "views/message.hpp"

namespace gpurun {
namespace {

using Tone = ScreenLine::Tone;
using Lines = std::vector<ScreenLine>;

constexpr std::size_t shown_failures = 3;
constexpr std::size_t shown_findings = 2;
constexpr int graph_rows = 3;

/// Each character is taken for one column.
std::string cut_to(const std::string& text, std::size_t columns) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool starts_character = (static_cast<unsigned char>(text[at]) & 0xC0U) != 0x80U;
    if (starts_character && ++count > columns) return text.substr(0, at);
  }
  return text;
}

std::string as_percent(double share) { return fmt::format("{}%", std::lround(100 * share)); }

/// Without its folders.
std::string short_frame(const std::string& frame) {
  return frame.substr(frame.rfind('/', frame.rfind(" in ")) + 1);
}

void add_wrapped(Lines& lines, const std::string& text, Tone tone, std::size_t columns) {
  constexpr int most_lines = 2;
  std::string rest = printable(text);
  for (int line = 1; !rest.empty(); ++line) {
    std::string part = cut_to(rest, columns);
    const std::size_t blank = part.rfind(' ');
    if (part.size() < rest.size() && line < most_lines && blank != std::string::npos && blank > columns / 2)
      part.resize(blank);
    rest = line < most_lines && part.size() < rest.size() ? "  " + std::string(trim(rest.substr(part.size())))
                                                          : "";
    lines.push_back({part, tone});
  }
}

std::vector<const Finding*> notices_in(const Status& status) {
  std::vector<const Finding*> notices;
  if (status.state == RunState::ended) return notices;
  // A wait that has ended is no news.
  for (const Finding& finding : status.attempt().diagnosis.findings) {
    if (!finding.cause.starts_with("hang.") && !finding.cause.starts_with("rendezvous."))
      notices.insert(notices.begin(), &finding);
  }
  return notices;
}

ScreenLine verdict_of(const Status& status, double now) {
  const AttemptRecord& attempt = status.attempt();
  const auto& cause = attempt.diagnosis.cause;
  const std::string why = cause ? fmt::format(": {}: {}", cause->cause, cause->summary) : "";
  if (status.state == RunState::lost) {
    return {fmt::format("lost: gpurun has been silent for {}; it was killed or suspended, or {} is down",
                        spell_seconds(now - status.updated), status.run.host),
            Tone::bad};
  }
  if (status.state == RunState::ended) {
    return {fmt::format("{} with status {}{}", name_of(status.run.outcome), status.run.exit_code, why),
            status.run.exit_code == 0 ? Tone::good : Tone::bad};
  }
  if (status.state == RunState::retrying) return {"retrying" + why, Tone::warning};
  if (status.state == RunState::stalled) return {"stalled: " + status.stall, Tone::bad};
  if (const auto notices = notices_in(status); !notices.empty())
    return {fmt::format("{}, but {}", name_of(status.state), notices[0]->summary), Tone::warning};
  if (status.state == RunState::training)
    return {"training: nothing is wrong that gpurun can see", Tone::good};
  const auto& waits = attempt.diagnosis.findings;
  return {waits.empty() ? "starting: no step has been seen" : "starting: " + waits.back().summary,
          Tone::plain};
}

std::string describe_steps(const Status& status, double now) {
  const AttemptRecord& attempt = status.attempt();
  Strings parts{fmt::format("attempt {}", attempt.number)};
  if (attempt.steps.count) parts.push_back(fmt::format("step {}", *attempt.steps.count));
  if (attempt.steps.seconds) parts.push_back(spell_step_time(*attempt.steps.seconds) + " a step");
  if (attempt.steps.count && status.state != RunState::ended)
    parts.push_back(
        fmt::format("the last {} ago", spell_seconds(now - attempt.started - attempt.steps.last_at)));
  if (const Checkpoint* const last = attempt.checkpoints.last_finished();
      last != nullptr && status.state != RunState::ended)
    parts.push_back(
        fmt::format("saved {} ago", spell_seconds(now - attempt.started - last->finished.value_or(0))));
  parts.push_back(spell_seconds(status.run.seconds()) + " in all");
  return join(parts, ", ");
}

/// As a mean over the ranks.
std::string describe_phases(const Status& status) {
  std::map<std::string, double> sums;
  double count = 0;
  for (const RankStatus& rank : status.ranks) {
    if (rank.phases.empty()) continue;
    ++count;
    for (const auto& [phase, share] : rank.phases) sums[phase == "sync" ? "backward" : phase] += share;
    sums["backward"] -= rank.waiting.value_or(0);
    sums["waiting"] += rank.waiting.value_or(0);
  }
  Strings parts;
  for (const char* phase : {"data", "forward", "backward", "optimizer", "waiting", "other"}) {
    if (count > 0 && sums[phase] / count >= 0.005)
      parts.push_back(fmt::format("{} {}", phase, as_percent(sums[phase] / count)));
  }
  return parts.empty() ? "" : "a step's time: " + join(parts, ", ");
}

void add_graph(Lines& lines, const Steps& steps, const ScreenSize& size) {
  constexpr std::size_t margin = 8;
  const std::size_t width =
      std::min(static_cast<std::size_t>(std::max(size.columns, 20)) - margin, steps.points.size());
  if (!size.has_blocks || width < 2) return;
  std::vector<double> columns(width);
  for (std::size_t i = 0; i < steps.points.size(); ++i) {
    double& column = columns[i * width / steps.points.size()];
    column = std::max(column, steps.points[i].seconds);
  }
  const double top = std::max(std::ranges::max(columns), 1e-9);
  static const Strings blocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  static const Strings plain{" ", ".", ".", ".", ":", ":", ":", "#", "#"};
  for (int row = graph_rows - 1; row >= 0; --row) {
    std::string text = fmt::format("{:>{}} ",
                                   row == graph_rows - 1 ? spell_step_time(top)
                                   : row == 0            ? "0"
                                                         : "",
                                   margin - 1);
    for (const double seconds : columns) {
      const long eighths = std::clamp(std::lround(8 * (graph_rows * seconds / top - row)), 0L, 8L);
      text += (*size.has_blocks ? blocks : plain)[static_cast<std::size_t>(eighths)];
    }
    lines.push_back({text});
  }
}

void add_failures(Lines& lines, const Status& status) {
  Lines failures;
  for (const AttemptRecord& attempt : status.run.attempts) {
    if (const auto& cause = attempt.diagnosis.cause; cause && &attempt != &status.attempt())
      failures.push_back({fmt::format("attempt {} failed after {}: {}: {}", attempt.number,
                                      spell_seconds(attempt.seconds), cause->cause, cause->summary)});
  }
  if (failures.size() > shown_failures) {
    const std::size_t earlier = failures.size() - shown_failures + 1;
    failures.erase(failures.begin() + 1, failures.begin() + static_cast<std::ptrdiff_t>(earlier));
    failures[0].text = fmt::format("{} earlier attempts failed too", earlier);
  }
  lines.insert(lines.end(), failures.begin(), failures.end());
}

struct RankRow {
  bool is_blamed = false;
  std::vector<const RankStatus*> ranks;
};

/// The blamed ranks come first, then the smallest groups of ranks that are alike.
std::vector<RankRow> rank_rows(const Status& status, std::size_t room) {
  std::set<int> blamed;
  for (const Finding& finding : status.attempt().diagnosis.findings) {
    if (finding.rank && finding.cause == "slow.rank") blamed.insert(*finding.rank);
  }
  std::map<std::tuple<int, std::string, std::string, bool>, RankRow> alike;
  for (const RankStatus& rank : status.ranks) {
    const bool is_blamed = rank.rank && blamed.contains(*rank.rank);
    // A rank that runs is at another line each time.
    RankRow& row = alike[{is_blamed ? *rank.rank : -1, rank.state, rank.state == "running" ? "" : rank.frame,
                          contains(rank.gpu, ",")}];
    row.is_blamed = is_blamed;
    row.ranks.push_back(&rank);
  }
  std::vector<RankRow> groups;
  groups.reserve(alike.size());
  for (auto& [key, row] : alike) groups.push_back(std::move(row));
  std::ranges::stable_sort(groups, {}, [](const RankRow& row) {
    return std::tuple(!row.is_blamed, row.ranks[0]->state == "waiting", row.ranks.size());
  });
  if (status.ranks.size() > room) return groups;
  std::vector<RankRow> singles;
  for (const RankRow& group : groups) {
    for (const RankStatus* rank : group.ranks) singles.push_back({group.is_blamed, {rank}});
  }
  return singles;
}

Strings cells_of(const RankRow& row) {
  std::set<int> numbers;
  std::set<std::string> hosts;
  std::map<std::string, int> frames;
  double waiting = 0;
  for (const RankStatus* rank : row.ranks) {
    if (rank->rank) numbers.insert(*rank->rank);
    hosts.insert(rank->host);
    ++frames[rank->frame];
    waiting += rank->waiting.value_or(0);
  }
  const RankStatus& first = *row.ranks[0];
  constexpr std::size_t longest_list = 14;
  std::string ranks = numbers.empty() ? "-" : replace_all(plugin::spell_ranks(numbers), " and", ",");
  ranks = ranks.substr(ranks.find(' ') + 1);
  const bool shows_gpu = row.ranks.size() == 1 || contains(first.gpu, ",");
  return {ranks.size() > longest_list ? fmt::format("{} ranks", numbers.size()) : ranks,
          hosts.size() == 1 ? cut_to(first.host.substr(0, first.host.find('.')), 16)
                            : fmt::format("{} hosts", hosts.size()),
          first.state,
          first.waiting ? as_percent(waiting / static_cast<double>(row.ranks.size())) : "-",
          first.gpu.empty() || !shows_gpu ? "-" : replace_all(first.gpu, "GPU ", "#"),
          short_frame(
              std::ranges::max_element(frames, {}, [](const auto& entry) { return entry.second; })->first)};
}

void add_ranks(Lines& lines, const Status& status, int rows) {
  const auto room = static_cast<std::size_t>(std::max<std::ptrdiff_t>(rows - std::ssize(lines) - 2, 0));
  if (status.ranks.empty() || room == 0) return;
  std::vector<RankRow> shown = rank_rows(status, room);
  const std::size_t left_out = shown.size() > room ? shown.size() - room + 1 : 0;
  // The last is the crowd, which is always worth a look.
  if (left_out > 0)
    shown.erase(shown.end() - static_cast<std::ptrdiff_t>(std::min(left_out + 1, shown.size())),
                shown.end() - 1);
  std::vector<Strings> table{{"RANK", "HOST", "STATE", "WAITS", "GPU", "AT"}};
  for (const RankRow& row : shown) table.push_back(cells_of(row));
  std::vector<std::size_t> widths(table[0].size());
  for (const Strings& cells : table) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size() + 2);
  }
  lines.emplace_back();
  for (std::size_t row = 0; row < table.size(); ++row) {
    std::string text;
    for (std::size_t i = 0; i < widths.size(); ++i) text += padded(table[row][i], widths[i]);
    lines.push_back({std::string(trim(text)), row == 0                   ? Tone::heading
                                              : shown[row - 1].is_blamed ? Tone::warning
                                                                         : Tone::plain});
  }
  if (left_out > 0)
    lines.push_back({fmt::format("({} more groups; `gpurun status --json` has every rank)", left_out)});
}

}  // namespace

std::string spell_step_time(double seconds) {
  return seconds < 0.9995 ? fmt::format("{}ms", std::lround(std::max(seconds, 0.0) * 1000))
                          : spell_seconds(seconds);
}

std::vector<ScreenLine> draw_status(const Status& status, const ScreenSize& size, double now) {
  const auto columns = static_cast<std::size_t>(std::max(size.columns, 1));
  Lines lines;
  const ScreenLine verdict = verdict_of(status, now);
  add_wrapped(lines, verdict.text, verdict.tone, columns);
  const std::vector<const Finding*> notices = notices_in(status);
  for (std::size_t i = 0; i < std::min(notices.size(), shown_findings); ++i) {
    const Finding& notice = *notices[i];
    const bool is_verdict = contains(verdict.text, notice.summary);
    if (!is_verdict) lines.push_back({fmt::format("{}: {}", notice.cause, notice.summary), Tone::warning});
    if (!notice.frame.empty())
      lines.push_back({"  its extra time goes to " + short_frame(notice.frame), Tone::warning});
  }
  lines.push_back({describe_steps(status, now)});
  if (const std::string phases = describe_phases(status); !phases.empty()) lines.push_back({phases});
  const RunRecord& run = status.run;
  if (const std::string ledger = describe_ledger(ledger_of(run)); !ledger.empty()) lines.push_back({ledger});
  lines.push_back({fmt::format("{}{}: {}", run.id, run.slurm_job.empty() ? "" : ", job " + run.slurm_job,
                               spell_command(run.command))});
  add_failures(lines, status);
  add_graph(lines, status.attempt().steps, size);
  add_ranks(lines, status, size.rows);
  lines.resize(std::min(lines.size(), static_cast<std::size_t>(std::max(size.rows, 1))));
  for (ScreenLine& line : lines) line.text = cut_to(printable(replace_all(line.text, "\t", " ")), columns);
  return lines;
}

}  // namespace gpurun
