#include "detect/detection.hpp"

#include <gtest/gtest.h>
#include <malloc.h>

#include "shipped_rules.hpp"

namespace gpurun {
namespace {

Finding cause_by_rule(const std::string& rule, const std::string& text) {
  const auto rules = parse_rule_pack(YamlValue::parse(fmt::format("rules: [{}]", rule), "site.yaml"));
  TextAnalysis analysis(rules, rules.size(), {});
  LogReader reader(analysis, {.name = "log"});
  reader.feed(text + "\n");
  return find_root_cause(analysis.attributed_findings()).cause.value_or(Finding());
}

}  // namespace

TEST(Watches, EveryLineIsProgressButQuotedCodeReachesNoOtherWatch) {
  TextAnalysis analysis = shipped_analysis();
  const int progress = analysis.watch("7", true);
  analysis.watch("7");
  Strings as_progress;
  Strings as_other;
  analysis.on_watched_line = [&](int id, const Event& event) {
    (id == progress ? as_progress : as_other).push_back(event.text);
  };
  const Strings output{"│ step 7 │", "7      2.345", "-> step 7"};
  Strings all = output;
  all.insert(all.end(),
             {"# step 7", "+ step 7", "   | step 7", "gpurun: step 7", "  step 7", "exitcode  : 7 (pid: 1)"});
  LogReader reader(analysis, {.name = "log"});
  reader.feed(join(all, "\n") +
              "\nTraceback (most recent call last):\n  File \"t.py\", line 1, in f\n    step(7)\n");
  all.emplace_back("    step(7)");
  EXPECT_EQ(as_progress, all);
  EXPECT_EQ(as_other, output);
}

TEST(Summaries, OnlyGpurunsOwnWordsGetTheRanksNumber) {
  const auto summary_of = [](const std::string& line) {
    return diagnose_text(line + "\n").cause.value_or(Finding()).summary;
  };
  EXPECT_EQ(summary_of("[rank3]: ValueError: expected a rank 2 tensor"),
            "ValueError: expected a rank 2 tensor");
  EXPECT_EQ(summary_of("[rank3]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"),
            "rank 3 ran out of GPU memory asking for 2.00 GiB");
  const std::pair<const char*, const char*> cases[] = {
      {"{why}", "a rank is odd"},
      {"a rank said: {why}", "rank 3 said: a rank is odd"},
      {"a rank 2 tensor is needed", "a rank 2 tensor is needed"},
      {"it needs a rank of two", "it needs a rank of two"},
  };
  for (const auto& [summary, want] : cases) {
    EXPECT_EQ(
        cause_by_rule(fmt::format("{{cause: site.x, match: 'refused: (?P<why>.*)', summary: '{}'}}", summary),
                      "[rank3]: refused: a rank is odd")
            .summary,
        want);
  }
}

TEST(Captures, ARulesOwnGroupsBlameNobody) {
  for (const std::string group : {"label", "local_rank", "bystander", "node"}) {
    const std::string rule = fmt::format(
        "{{cause: site.x, match: 'bad class (?P<{}>[0-9]+)', summary: 'class {{{}}}'}}", group, group);
    EXPECT_EQ(cause_by_rule(rule, "bad class 17").rank, std::nullopt) << group;
    const Finding labelled = cause_by_rule(rule, "2: bad class 17");
    EXPECT_EQ(std::pair(labelled.rank, labelled.summary),
              std::pair(std::optional(2), std::string("class 17")))
        << group;
  }
}

TEST(Stamps, OrderFilesAcrossNewYear) {
  const std::pair<const char*, const char*> cases[] = {
      {"2025-12-31 23:59:59", "2026-01-01 00:00:01"},
      {"[E1231 23:59:59.000 a.cpp:1]", "[E101 00:00:01.000 a.cpp:1]"},
      {"2026-06-30 23:59:59", "2026-07-01 00:00:01"},
  };
  for (const auto& [earlier, later] : cases) {
    TextAnalysis analysis = shipped_analysis();
    LogReader(analysis, {.name = "a"}).feed(fmt::format("{} KeyError: 'x'\n", later));
    LogReader(analysis, {.name = "b"})
        .feed(fmt::format("{} RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB\n", earlier));
    EXPECT_EQ(find_root_cause(analysis.attributed_findings()).cause.value_or(Finding()).cause,
              "memory.gpu-oom")
        << earlier;
  }
  EXPECT_EQ(parse_prefix("01-02-2026 10:00:00 x").stamp, std::nullopt);
}

TEST(Secrets, NoCutOfALongLineLeavesAPartOfOne) {
  const std::string error = " RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB ";
  const std::string secrets = " --password Zq9Zq9Zq9Zq9Zq9Zq9 https://me:Zq9Zq9Zq9Zq9Zq9Zq9@host/x ";
  const auto dots = [](std::size_t count) { return std::string(count, '~'); };
  const std::size_t piece = LineScanner::max_line_bytes;
  const std::size_t second = piece - LineScanner::overlap_bytes;
  for (std::size_t shift = 0; shift < 400; shift += 7) {
    const std::string lines[] = {
        fmt::format("{}{}{}{}", dots(300), secrets, dots(shift / 4), error),  // Where the quote starts.
        fmt::format("{}{}{}{}{}", dots(piece - 600), error, dots(150 + shift), secrets,
                    dots(900)),  // Where a piece ends.
        fmt::format("{}{}{}{}", dots(second - 80 + shift), secrets, error,
                    dots(1100)),  // Where the next starts.
        secrets + dots(3750 + shift) +
            " x\nsrun: error: n1: task 0: Exited with exit code 1",  // The lines before.
    };
    for (const std::string& line : lines) {
      for (const std::size_t chunk : {std::size_t{1000}, SIZE_MAX}) {
        const Finding cause = diagnose_text(line + "\n", [&] { return chunk; }).cause.value_or(Finding());
        ASSERT_FALSE(cause.evidence.empty());
        for (const Evidence& evidence : cause.evidence)
          ASSERT_FALSE(contains(evidence.text, "q9")) << evidence.text;
      }
    }
  }
}

TEST(Secrets, AWatchGetsNone) {
  TextAnalysis analysis = shipped_analysis();
  analysis.watch(R"(denied for (?P<user>\w+) password=(?P<why>\S+))");
  Event seen;
  analysis.on_watched_line = [&](int /*id*/, Event event) { seen = std::move(event); };
  LogReader(analysis, {.name = "log"}).feed("denied for ann password=hunter22\n");
  EXPECT_EQ(fmt::format("{}|{}|{}", seen.text, seen.field("user"), seen.field("why")),
            "denied for ann password=***|ann|***");
}

TEST(Detection, TwoAtOnceOnOneCatalogEachNameTheirOwnCause) {
  // Under a sanitizer nothing has set up glibc's allocator yet, and two threads must not do that at once. In
  // gpurun, main's mallopt does it.
  malloc_trim(0);
  DetectorCatalog catalog({}, {});
  // Their host would be this program.
  for (const auto& path : catalog.plugins()) catalog.drop_plugin(path);
  const auto diagnose = [&](const char* line, const char* cause) {
    for (int round = 0; round < 3; ++round) {
      Detection detection(catalog, {.facts = {{"live", "1"}}});
      const int stream = detection.open_stream({.name = "stderr"});
      for (int i = 0; i < 100; ++i) detection.feed(stream, fmt::format("loading\n{}\n", line));
      detection.settle();
      EXPECT_EQ(find_root_cause(detection.findings()).cause.value_or(Finding()).cause, cause);
    }
  };
  const std::jthread other(diagnose, "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB",
                           "memory.gpu-oom");
  diagnose("RuntimeError: CUDA error: uncorrectable ECC error encountered", "hardware.gpu");
}

}  // namespace gpurun
