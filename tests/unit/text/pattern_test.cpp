#include <gtest/gtest.h>

#include <random>

#include "shipped_rules.hpp"
#include "text/byte_search.hpp"

namespace gpurun {
namespace {

std::string random_mix(std::mt19937& random, const Strings& pieces, std::size_t most) {
  std::string text;
  for (auto count = random() % most + 1; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

TEST(Pattern, ThroughTheFilterItFindsWhatItFindsAlone) {
  const Strings atoms{"cuda",        "error",
                      "Error",       " ",
                      "|",           "|",
                      "?",           "??",
                      "*",           "+",
                      "{2}",         ".",
                      ".*",          "\\d+",
                      "\\b",         "^",
                      "$",           "[Ee]",
                      "[a-d]",       "\\.",
                      "(?i)",        "(?-i)",
                      "(?i:cuda)",   "(?:a|)",
                      "()",          "(?:err|error)",
                      "(?P<n>cuda)", "\\x41",
                      "\\B",         "(?s)",
                      "(?U)",        "\\Qa|\\E",
                      "[|]",         "\xE9",
                      "{",           "\\pL"};
  const Strings words{"cuda", "CUDA", "error", "Error", "err", " ",    "a",
                      "A",    "12",   ".",     "|",     "e",   "\xE9", "\xC9"};
  std::mt19937 random(5);
  int found = 0;
  for (int run = 0; run < 6000; ++run) {
    const Pattern pattern(random_mix(random, atoms, 6));
    if (!pattern.error().empty()) continue;
    Matcher filtered;
    filtered.add(pattern);
    for (int tries = 0; tries < 20; ++tries) {
      const std::string line = random_mix(random, words, 10);
      const auto match = pattern.find(line);
      ASSERT_EQ(!filtered.match(line, {}).empty(), match.has_value())
          << pattern.expression() << " on " << line;
      found += match ? 1 : 0;
    }
  }
  EXPECT_GT(found, 10'000);
}

TEST(ByteBlocks, SearchAsTheStandardLibraryDoes) {
  std::mt19937 random(11);
  for (int run = 0; run < 20'000; ++run) {
    const std::string text =
        random_mix(random, {"a", "ab", "aaaaaaaaaaaaaaaaaaaaaaa", "b", "\xFF", "ca"}, 12);
    const std::size_t from = random() % (text.size() + 1);
    ASSERT_EQ(count_newlines(replace_all(text, "b", "\n")), std::ranges::count(text, 'b'));
    ASSERT_EQ((find_any<'c', '\xFF'>(text, from)), std::min(text.find_first_of("c\xFF", from), text.size()));
  }
}

}  // namespace
}  // namespace gpurun
