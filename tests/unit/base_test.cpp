#include <gtest/gtest.h>

#include <gpurun/text.hpp>

#include "base/duration.hpp"
#include "base/line_buffer.hpp"
#include "base/text.hpp"
#include "report/message.hpp"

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
  using plugin::spell_ranks;
  EXPECT_EQ(spell_ranks({3}), "rank 3");
  EXPECT_EQ(spell_ranks({0, 2}), "ranks 0 and 2");
  EXPECT_EQ(spell_ranks({0, 1, 2, 3, 8, 9}), "ranks 0-3, 8 and 9");
}

}  // namespace gpurun
