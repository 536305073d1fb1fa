#include <gtest/gtest.h>

#include <random>

#include "report/json_report.hpp"
#include "shipped_rules.hpp"
#include "stream/required_literals.hpp"

namespace gpurun {
namespace {

/// A few of the rules' own lines and some ordinary ones, over and over, with other digits and prefixes,
/// and with one of `word_count` words at their end.
std::string random_flood(std::mt19937& random, int line_count, unsigned word_count) {
  Strings lines{"Traceback (most recent call last):",
                "  File \"train.py\", line 12, in main",
                "    loss.backward()",
                "ValueError: bad batch 7",
                "step 10 | loss: 2.50",
                "Killed",
                "RuntimeError: CUDA error: misaligned address at 0x7f12",
                "E0101 10:00:00 1 api.py:1] failed (exitcode: -9) local_rank: 1 (pid: 22) of binary: python",
                cat("CUDA out of \x1b[1mmem", '\0', "ory")};
  for (int i = 0; i < 6; ++i) {
    const Rule& rule = shipped_rules()[random() % shipped_rules().size()];
    const Strings& samples = i % 3 == 0 ? rule.ignores : rule.matches;
    lines.push_back(samples[random() % samples.size()]);
  }
  const Strings prefixes{"", "[rank0]: ", "[rank1]: ", "3: ", "node1: ", "2025-01-02 03:04:05 WARNING "};
  std::string text;
  for (int i = 0; i < line_count; ++i) {
    std::string line = prefixes[random() % prefixes.size()] + lines[random() % lines.size()];
    for (char& c : line) c = is_digit(c) && random() % 4 == 0 ? static_cast<char>('0' + random() % 10) : c;
    if (const auto at = line.find("0x7f"); at != std::string::npos) line[at + 3] = "0adf"[random() % 4];
    if (const auto word = random() % word_count; word > 0 && !line.ends_with(':'))
      line += cat(" ", static_cast<char>('a' + word % 26), static_cast<char>('a' + word / 26));
    text += line + (random() % 16 == 0 ? "\r" : "\n");
  }
  return text;
}

/// Returns 1 if the pattern is called blind to the shape's digits, and 0 if not.
int expect_alike_if_blind(const std::string& expression, Digits digits, const std::string& shape,
                          const Strings& lines) {
  PatternSet patterns;
  patterns.add(Pattern(expression));
  if (!patterns.reading_digits_in(shape, digits).empty()) return 0;
  const auto place_in = [&](const std::string& line) {
    const auto found = patterns.pattern(0).find(line);
    return found ? std::optional(Span::of(*found, line)) : std::nullopt;
  };
  for (const std::string& line : lines)
    EXPECT_EQ(place_in(line), place_in(shape)) << expression << " on " << line;
  return 1;
}

TEST(Floods, GiveOneDiagnosisHoweverTheyAreCutAndWithOrWithoutTheMemo) {
  std::mt19937 random(7);
  for (int run = 0; run < 150; ++run) {
    const std::string text =
        run % 3 == 0 ? random_flood(random, 1000, run % 2 == 0 ? 24 : 600) : random_flood(random, 200, 1);
    const std::string every_line_read = json_report(diagnose_text(
        text, [] { return SIZE_MAX; }, false));
    const std::size_t largest = std::size_t{1} << run % 13;
    ASSERT_EQ(json_report(diagnose_text(text, [&] { return random() % largest + 1; })), every_line_read)
        << text;
  }
}

TEST(Floods, TheLastOfManyDifferentErrorsHasItsOwnWordsAndLine) {
  std::string text;
  for (char letter = 'a'; letter <= 'z'; ++letter)
    text += cat("[rank1]: ValueError: no label in ", letter, "\n");
  TextAnalysis analysis = shipped_analysis();
  LogReader reader(analysis, {.name = "log"});
  reader.feed(text + "[rank2]: KeyError: last\n");
  const std::vector<Finding> findings = analysis.attributed_findings();
  ASSERT_EQ(findings.size(), FindingLog::kept_per_kind);
  EXPECT_EQ(findings[8].summary, "ValueError: no label in t");
  EXPECT_EQ(findings.back().summary, "KeyError: last");
  EXPECT_EQ(findings.back().rank, 2);
  EXPECT_EQ(findings.back().evidence.at(0).line, 27U);
}

TEST(Floods, EveryKeptErrorIsSurvivedByProgressInAnySpelling) {
  std::string errors;
  for (char first = 'a'; first <= 'z'; ++first) {
    for (const char second : {'a', 'b', 'c', 'd'})
      errors += cat("ValueError: no label in ", first, second, "\n");
  }
  const auto survivors_after = [&](std::string_view form) {
    TextAnalysis analysis = shipped_analysis();
    LogReader reader(analysis, {.name = "log"});
    reader.feed(errors);
    for (int step = 1; step <= 5; ++step) reader.feed(replace_all(form, "@", cat(step)) + "\n");
    return std::ranges::count(analysis.attributed_findings(), Survival::yes, &Finding::survival);
  };
  for (const char* form :
       {"step@", "Steps: @", "global_step=@", "{'loss': 0.@}", "ITER #@", "iteration (@)", "it @",
        "at 10:20 Epoch @", "batch @", "update @", "@/90 [00:01<00:02]", "Epoch [@]",
        "Epoch [1/10], Step [@/600]", "Train Epoch: 1 [@/60000 (1%)]", "Epoch: [0]  [ @/500]"})
    EXPECT_EQ(survivors_after(form), FindingLog::kept_per_kind) << form;
  for (const char* form : {"limit @", "port @", "@/90 done", "step by @", "3/90 [00:0@<00:09]",
                           "step 3 [03/01 10:00:0@]", "step 3 [rank @]"})
    EXPECT_EQ(survivors_after(form), 0) << form;
}

TEST(Floods, ALineThatDiffersInOneDigitIsNotTakenForItsLikes) {
  std::string text;
  for (int i = 0; i < 100; ++i) text += "srun: error: gpu07: task 3: Exited with exit code 0\n";
  EXPECT_FALSE(diagnose_text(text).cause);
  EXPECT_TRUE(diagnose_text(text + "srun: error: gpu07: task 3: Exited with exit code 1\n" + text).cause);
}

TEST(Floods, LinesOfOneShapeKeepTheirOwnMeaningsWhenTheyAlternate) {
  std::string text;
  for (const int code : {0, 0, 0, 1, 1, 0, 0, 0, 1, 0})
    text += cat("process ", 4 + code, " terminated with exit code ", code, "\n");
  const Finding cause = diagnose_text(text).cause.value_or(Finding{});
  EXPECT_EQ(cause.rank, 5);
  EXPECT_TRUE(cause.also_ranks.empty());
}

TEST(Floods, APatternSaysWhereDigitsMatter) {
  const auto literals = [](const char* pattern) {
    return literals_where_digits_matter(pattern, Digits::decimal);
  };
  EXPECT_EQ(literals(R"(rank \d{1,3} of [0-9a-f]+ (?P<x1>ranks))"), std::nullopt);
  EXPECT_EQ(literals(R"(any number \d|exit code [1-9]|c10d store)"), (Strings{"exit code ", "c00d store"}));
  EXPECT_EQ(literals(R"((?:no gpu|found 0 gpus) on this machine)"), Strings{"found 0 gpus"});
  EXPECT_EQ(literals(R"(exited on signal (?:9|11))"), Strings{"exited on signal "});
  EXPECT_EQ(literals(R"(\x31)"), Strings());
}

TEST(Floods, APatternThatIsCalledBlindToDigitsMatchesThemAllAlike) {
  const Strings atoms{"rank ",
                      "rank 1",
                      "1",
                      "2?",
                      "1+",
                      " ",
                      "\\d",
                      ".*",
                      "|",
                      "$",
                      "(?:rank 2 of)?",
                      "(?:1|of )",
                      "[12]",
                      "(?:step 1 at|rank)",
                      "of 12",
                      "step 1 at"};
  std::mt19937 random(4);
  int blind = 0;
  for (int run = 0; run < 3000; ++run) {
    std::string expression;
    for (auto count = random() % 4 + 1; count > 0; --count) expression += atoms[random() % atoms.size()];
    blind += expect_alike_if_blind(expression, Digits::decimal, "rank 0 of 00",
                                   {"rank 1 of 12", "rank 2 of 11", "rank 3 of 21"});
  }
  EXPECT_GT(blind, 300);
}

TEST(Floods, APatternThatIsCalledBlindToAddressesMatchesThemAllAlike) {
  const Strings atoms{"a",     "ab",          "Ab ", "x",   "xa",       "0x",     " ",   "z",     "at ",
                      ".",     ".*",          "\\d", "\\D", "\\w+",     "\\S",    "\\b", "[a-c]", "[^ ]",
                      "[ -@]", "[[:alpha:]]", "a?",  "b+",  "(?:a|zz)", "(?i:A)", "|",   " z",    "$"};
  std::mt19937 random(3);
  int blind = 0;
  for (int run = 0; run < 3000; ++run) {
    std::string expression;
    for (auto count = random() % 4 + 1; count > 0; --count) expression += atoms[random() % atoms.size()];
    blind += expect_alike_if_blind(expression, Digits::with_addresses, "at 0x00 z",
                                   {"at 0xab z", "at 0x1a z", "at 0xa1 z", "at 0xbb z"});
  }
  EXPECT_GT(blind, 300);
}

}  // namespace
}  // namespace gpurun
