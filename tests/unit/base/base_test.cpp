#include <fcntl.h>
#include <gtest/gtest.h>

#include <gpurun/text.hpp>

#include "base/duration.hpp"
#include "base/line_buffer.hpp"
#include "base/text.hpp"
#include "views/message.hpp"

namespace gpurun {

TEST(Duration, ReadsEveryDocumentedFormAndNoOther) {
  const std::pair<const char*, double> valid[] = {
      {"500ms", 0.5},        {"40s", 40},      {"10M", 600},      {"2h", 7200},
      {"1.5", 1.5},          {"1h30m", 5400},  {"1:30:00", 5400}, {"48:00:00", 172800},
      {"1-00:00:00", 86400}, {"1-12", 129600}, {"0-1:30", 5400}};
  for (const auto& [text, seconds] : valid) {
    EXPECT_EQ(parse_duration(text), seconds) << text;
    EXPECT_EQ(parse_duration(format_duration(seconds)), seconds) << text;
  }
  for (const char* text : {"", "-1", "s", "10x", "nan", "1h30", "1e99", "99999d", "1:30", "1::00", "1:2:3:4",
                           "1--1", "1-", "9999-0"})
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
}

TEST(Duration, ARefusalNamesItsCauseAndGuessesNoOtherLength) {
  EXPECT_PRED2(contains, duration_help("1:30"), "`1m30s` or `1h30m`");
  EXPECT_PRED2(contains, duration_help("1h30"), "no unit");
  EXPECT_PRED2(contains, duration_help("2 Hours"), "`2h`");
  for (const char* text : {"1h30", "3 months", "100 millis", "2 hours 30", "", "s"})
    EXPECT_FALSE(contains(duration_help(text), "closest")) << text;
}

TEST(NearestWord, IsCloseOrLeftOut) {
  const Strings known{"max-attempts", "no-history",      "restartable", "memory.gpu-oom", "memory.shm",
                      "hang-timeout", "silence-timeout", "kill",        "false"};
  const std::pair<const char*, const char*> close[] = {{"max-atempts", "max-attempts"},
                                                       {"attempts", "max-attempts"},
                                                       {"maxattempts", "max-attempts"},
                                                       {"no-histroy", "no-history"},
                                                       {"kil", "kill"},
                                                       {"memory.gpu-om", "memory.gpu-oom"}};
  for (const auto& [typed, meant] : close) EXPECT_EQ(nearest_word(typed, known), meant);
  for (const char* typed : {"history", "no-restartable", "unrestartable", "min-attempts", "memory.oom",
                            "memory.cpu-oom", "timeout", "enabled", ""})
    EXPECT_EQ(nearest_word(typed, known), "") << typed;
}

TEST(Printable, DropsControlCodesAndRepairsUtf8) {
  EXPECT_EQ(printable("a\x1b\a\xc2\x9b"
                      "b\tc\xff\xed\xa0\x80 é"),
            "ab c\uFFFD\uFFFD\uFFFD\uFFFD é");
  EXPECT_EQ(printable("ééé", 3), "éé…");
}

TEST(LineBuffer, DropsAnOversizedMessageAndKeepsTheNext) {
  LineBuffer buffer;
  const Descriptor file(open(testing::TempDir().c_str(), O_TMPFILE | O_RDWR, S_IRUSR));
  write_all(file.get(), std::string(3U << 20U, 'x') + "tail\nnext\n");
  lseek(file.get(), 0, SEEK_SET);
  while (buffer.read_from(file.get())) EXPECT_EQ(buffer.next(), std::nullopt);
  EXPECT_EQ(buffer.next(), "next");
}

TEST(SpellRanks, FoldsRuns) {
  using plugin::spell_ranks;
  EXPECT_EQ(spell_ranks({3}), "rank 3");
  EXPECT_EQ(spell_ranks({0, 2}), "ranks 0 and 2");
  EXPECT_EQ(spell_ranks({0, 1, 2, 3, 8, 9}), "ranks 0-3, 8 and 9");
}

}  // namespace gpurun
