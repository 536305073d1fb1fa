#include "detect/finding_log.hpp"

#include <gtest/gtest.h>

namespace gpurun {

TEST(FindingLog, KeepsTheFirstAndTheLastOfAFlood) {
  FindingLog log;
  for (int i = 0; i < 1000; ++i)
    log.add({.cause = "user.error", .summary = fmt::to_string(i)},
            std::string(static_cast<std::size_t>(i % 100), 'a') + static_cast<char>('b' + i / 100));
  const auto kept = log.all();
  ASSERT_EQ(kept.size(), FindingLog::kept_per_kind);
  EXPECT_EQ(kept.front().summary, "0");
  EXPECT_EQ(kept.back().summary, "999");
}

TEST(FindingLog, ListsEveryRankOfALargeJobAndMarksTheCutPastItsLimit) {
  FindingLog log;
  const auto report_from_all = [&](int kind) {
    for (int rank = 0; rank < 16'384; ++rank)
      log.add({.cause = fmt::format("site.kind-{}", kind), .rank = rank}, "");
  };
  report_from_all(0);
  EXPECT_EQ(log.all().at(0).also_ranks.size(), 16'383U);
  EXPECT_EQ(log.all().at(0).notes, Strings());

  for (int kind = 1; kind < 30; ++kind) report_from_all(kind);
  std::size_t listed = 0;
  for (const Finding& finding : log.all()) {
    listed += finding.also_ranks.size();
    EXPECT_TRUE(finding.also_ranks.contains(5000));
    EXPECT_EQ(finding.notes, Strings{"more ranks reported it than are listed"});
  }
  EXPECT_LE(listed, FindingLog::max_listed_ranks);
}

TEST(FindingLog, KeepsAnErrorThatFollowsTooManyKindsOfHint) {
  FindingLog log;
  for (int i = 0; i < 1000; ++i) log.add({.cause = fmt::format("site.hint-{}", i), .role = Role::hint}, "");
  log.add({.cause = "site.fatal", .role = Role::error}, "");
  const auto kept = log.all();
  ASSERT_EQ(kept.size(), FindingLog::max_kinds);
  EXPECT_EQ(kept.back().cause, "site.fatal");
  EXPECT_EQ(kept.back().notes, Strings{"findings of more than 256 kinds came, and not all are kept"});
}

}  // namespace gpurun
