#include <gtest/gtest.h>

#include <random>

#include "shipped_rules.hpp"
#include "views/json_report.hpp"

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
                fmt::format("CUDA out of \x1b[1mmem{}ory", '\0')};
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
      line += fmt::format(" {}{}", static_cast<char>('a' + word % 26), static_cast<char>('a' + word / 26));
    text += line + (random() % 16 == 0 ? "\r" : "\n");
  }
  return text;
}

TEST(Floods, GiveOneDiagnosisHoweverTheyAreCut) {
  std::mt19937 random(7);
  for (int run = 0; run < 40; ++run) {
    const std::string text =
        run % 3 == 0 ? random_flood(random, 1000, run % 2 == 0 ? 24 : 600) : random_flood(random, 200, 1);
    const std::string in_one_piece = json_report(diagnose_text(text), {});
    const std::size_t largest = std::size_t{1} << run % 13;
    ASSERT_EQ(json_report(diagnose_text(text, [&] { return random() % largest + 1; }), {}), in_one_piece)
        << text;
  }
}

TEST(Floods, TheLastOfManyDifferentErrorsHasItsOwnWordsAndLine) {
  std::string text;
  for (char letter = 'a'; letter <= 'z'; ++letter)
    text += fmt::format("[rank1]: ValueError: no label in {}\n", letter);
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
      errors += fmt::format("ValueError: no label in {}{}\n", first, second);
  }
  const auto survivors_after = [&](std::string_view form) {
    TextAnalysis analysis = shipped_analysis();
    LogReader reader(analysis, {.name = "log"});
    reader.feed(errors);
    for (int step = 1; step <= 5; ++step) reader.feed(replace_all(form, "@", fmt::to_string(step)) + "\n");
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
    text += fmt::format("process {} terminated with exit code {}\n", 4 + code, code);
  const Finding cause = diagnose_text(text).cause.value_or(Finding{});
  EXPECT_EQ(cause.rank, 5);
  EXPECT_TRUE(cause.also_ranks.empty());
}

}  // namespace
}  // namespace gpurun
