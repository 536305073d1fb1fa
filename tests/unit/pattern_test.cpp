#include <gtest/gtest.h>

#include <random>

#include "shipped_rules.hpp"
#include "stream/byte_block.hpp"
#include "stream/pattern_spellings.hpp"

namespace gpurun {
namespace {

std::string random_mix(std::mt19937& random, const Strings& pieces, std::size_t most) {
  std::string text;
  for (auto count = random() % most + 1; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

std::optional<Span> place_of(std::optional<std::string_view> found, std::string_view line) {
  return found ? std::optional(Span::of(*found, line)) : std::nullopt;
}

TEST(Pattern, TakenApartItFindsWhatItFindsWhole) {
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
  TextSketch sketch;
  int found = 0;
  for (int run = 0; run < 6000; ++run) {
    const Pattern pattern(random_mix(random, atoms, 6));
    for (int tries = 0; tries < 20 && pattern.error().empty(); ++tries) {
      const std::string line = random_mix(random, words, 10);
      sketch.take(line);
      const auto match = pattern.find(line);
      const auto whole = place_of(match, line);
      if (match) {
        ASSERT_EQ(pattern.capture(line, *match, "n"), pattern.captures(line)["n"]) << pattern.expression();
      }
      ASSERT_EQ(place_of(pattern.find(line, sketch), line), whole) << pattern.expression() << " on " << line;
      found += whole ? 1 : 0;
    }
  }
  EXPECT_GT(found, 10'000);
}

TEST(Pattern, EachShippedOneTakenApartFindsTheSameInEveryRulesLines) {
  TextSketch sketch;
  for (const Rule& owner : shipped_rules()) {
    for (const std::string& line : {join(owner.matches, " "), owner.matches[0], owner.ignores[0]}) {
      sketch.take(line);
      for (const Rule& rule : shipped_rules()) {
        ASSERT_EQ(place_of(rule.match.find(line, sketch), line), place_of(rule.match.find(line), line))
            << rule.origin.to_string() << " on " << line;
        ASSERT_EQ(rule.rules_out(sketch), rule.unless && rule.unless->find(line)) << line;
      }
    }
  }
}

TEST(Pattern, FewSpellingsAreListedInTheOrderOfPreference) {
  EXPECT_EQ(spellings_of("(?:CUDA|HIP) errors?"),
            (Strings{"CUDA errors", "CUDA error", "HIP errors", "HIP error"}));
  EXPECT_EQ(spellings_of("errors??"), Strings());
  EXPECT_EQ(spellings_of("rank \\d"), Strings());
}

TEST(ByteBlocks, SearchAsTheStandardLibraryDoes) {
  std::mt19937 random(11);
  for (int run = 0; run < 20'000; ++run) {
    const std::string text =
        random_mix(random, {"a", "ab", "aaaaaaaaaaaaaaaaaaaaaaa", "b", "\xFF", "ca"}, 12);
    const std::string part = random_mix(random, {"a", "b", "\xFF", "c"}, 4);
    const std::size_t from = random() % (text.size() + 1);
    ASSERT_EQ(find_text(text, part), text.find(part)) << part << " in " << text;
    ASSERT_EQ((find_any<'c', '\xFF'>(text, from)), std::min(text.find_first_of("c\xFF", from), text.size()));
  }
}

}  // namespace
}  // namespace gpurun
