#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include "base/duration.hpp"
#include "base/files.hpp"
#include "base/line_buffer.hpp"
#include "diagnosis/root_cause.hpp"
#include "process/oom_counter.hpp"
#include "report/message.hpp"
#include "run/job_inspection.hpp"

namespace gpurun {

TEST(Duration, ReadsEveryDocumentedFormAndNoOther) {
  const std::pair<const char*, double> valid[] = {{"500ms", 0.5}, {"40s", 40},  {"10M", 600},
                                                  {"2h", 7200},   {"1.5", 1.5}, {"1h30m", 5400}};
  for (const auto& [text, seconds] : valid) {
    EXPECT_EQ(parse_duration(text), seconds) << text;
    EXPECT_EQ(parse_duration(format_duration(seconds)), seconds) << text;
  }
  for (const char* text : {"", "-1", "s", "10x", "nan", "1h30", "1e99", "99999d"})
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
}

TEST(Printable, DropsControlCodesAndRepairsUtf8) {
  EXPECT_EQ(printable("a\x1b\a\xc2\x9b"
                      "b\tc\xff\xed\xa0\x80 é"),
            "ab c\uFFFD\uFFFD\uFFFD\uFFFD é");
  EXPECT_EQ(printable("ééé", 3), "éé…");
}

TEST(LineBuffer, DropsAnOversizedMessageAndKeepsTheNext) {
  LineBuffer buffer;
  buffer.add(std::string(2U << 20U, 'x'));
  EXPECT_EQ(buffer.next(), std::nullopt);
  buffer.add("tail\nnext\n");
  EXPECT_EQ(buffer.next(), "next");
}

TEST(SpellRanks, FoldsRuns) {
  EXPECT_EQ(spell_ranks({3}), "rank 3");
  EXPECT_EQ(spell_ranks({0, 2}), "ranks 0 and 2");
  EXPECT_EQ(spell_ranks({0, 1, 2, 3, 8, 9}), "ranks 0-3, 8 and 9");
}

TEST(OomCounter, CountsOnlyNewKillsInTheNearestGroupThatHasACounter) {
  const std::string root = cat(testing::TempDir(), "oom-counter-", getpid());
  std::filesystem::create_directories(root + "/proc/self");
  std::filesystem::create_directories(root + "/sys/fs/cgroup/job/step");
  write_atomically(root + "/proc/self/cgroup", "0::/job/step\n");
  EXPECT_EQ(OomCounter(root).new_kills(), std::nullopt);
  write_atomically(root + "/sys/fs/cgroup/job/memory.events", "oom 9\noom_kill 4\n");
  const OomCounter counter(root);
  const auto cause_of_sigkill = [&] {
    std::vector<Finding> findings;
    add_findings_for_end({.wait_status = SIGKILL}, counter, findings);
    return find_root_cause(findings).cause.value_or(Finding{}).cause;
  };
  EXPECT_EQ(cause_of_sigkill(), "process.crashed");
  write_atomically(root + "/sys/fs/cgroup/job/memory.events", "oom 9\noom_kill 6\n");
  EXPECT_EQ(cause_of_sigkill(), "memory.host-oom");
  EXPECT_EQ(counter.new_kills(), 2);
  std::filesystem::remove_all(root);
}

}  // namespace gpurun
