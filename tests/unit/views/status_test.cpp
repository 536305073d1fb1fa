#include <gtest/gtest.h>

#include "scripted_job.hpp"
#include "views/metrics.hpp"
#include "views/status_json.hpp"
#include "views/status_screen.hpp"

namespace gpurun {
namespace {

Status status_with(int ranks) {
  Status status{.state = RunState::training, .run = {.command = {"train"}, .attempts = {{}}, .id = "a\"b\\"}};
  for (int rank = 0; rank < ranks; ++rank) {
    status.ranks.push_back({rank, fmt::format("node{}", rank / 8), 5, rank % 100 == 0 ? "idle" : "waiting",
                            fmt::format("/code/train.py:{} in step", rank % 100 == 0 ? rank : 1), 0.25});
  }
  for (long step = 1; step < 1000; ++step)
    status.run.attempts[0].steps.add(static_cast<double>(step), step, 1);
  return status;
}

}  // namespace

TEST(StatusScreen, FitsEightThousandRanksWithTheSlowOneFirstAndTheCrowdLast) {
  Status status = status_with(8000);
  status.run.attempts[0].diagnosis.findings = {
      {.cause = "slow.rank", .summary = "rank 4321 is slow\x1b[2J", .rank = 4321}};
  const std::vector<ScreenLine> lines = draw_status(status, {80, 23, false}, 0);
  ASSERT_EQ(lines.size(), 23U);
  for (const ScreenLine& line : lines)
    EXPECT_TRUE(line.text.size() <= 80 && !contains(line.text, "\x1b")) << line.text;
  EXPECT_TRUE(lines[0].text.starts_with("training, but rank 4321 is slow"));
  const auto heading = std::ranges::find(lines, ScreenLine::Tone::heading, &ScreenLine::tone);
  EXPECT_TRUE((heading + 1)->text.starts_with("4321 ")) << (heading + 1)->text;
  EXPECT_TRUE(lines[21].text.starts_with("7919 ranks  1000 hosts  waiting")) << lines[21].text;
  for (int rows = 0; rows < 12; ++rows)
    EXPECT_LE(std::ssize(draw_status(status, {rows, rows, true}, 0)), std::max(rows, 1));
}

TEST(Status, SurvivesItsSnapshotAndEscapesItsLabels) {
  const std::string text = json_status(status_with(3), -1);
  EXPECT_EQ(json_status(parse_status(text, "it"), -1), text);
  EXPECT_TRUE(contains(spell_metrics(status_with(3)), R"(gpurun_steps_total{run="a\"b\\"} 999)"));
}

TEST(Steps, AMonthOfThemTakesNoMoreRoomAndKeepsABadStretch) {
  ScriptedJob job;
  job.starts(0, 1);
  constexpr long month = 30L * 24 * 3600;
  for (long second = 10; second < month; second += 10) {
    const bool is_bad = second > month / 2 && second < month / 2 + 8 * 3600L;
    job.rank(0, static_cast<Seconds>(second), seen::Sample{.step = seen::Step{second, 0, is_bad ? 3 : 1}});
  }
  EXPECT_LE(job.state.steps.points.size(), 240U);
  EXPECT_GE(job.state.steps.points.size(), 100U);
  EXPECT_EQ(std::ranges::max(job.state.steps.points, {}, &Steps::Point::seconds).seconds, 3);
  EXPECT_EQ(job.state.journal->read().value_or(std::vector<Observation>()).size(), 4U);
}

TEST(Steps, GoOnWhenTorchrunStartsItsRanksAgain) {
  ScriptedJob job;
  job.starts(0, 1).rank(0, 5, seen::Step{30}).rank(0, 6, seen::Milestone::gone);
  job.starts(0, 1, 7).rank(0, 9, seen::Step{4});
  EXPECT_EQ(job.state.steps.count, 34);
}

}  // namespace gpurun
