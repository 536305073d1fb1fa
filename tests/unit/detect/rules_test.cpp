#include <gtest/gtest.h>

#include "model/causes.hpp"
#include "shipped_rules.hpp"
#include "text/plain_text.hpp"
#include "text/required_literals.hpp"

namespace gpurun {

TEST(ShippedRules, EachMatchesItsLinesThroughTheFilterAndIgnoresItsNearMisses) {
  const TextAnalysis analysis = shipped_analysis();
  for (const Rule& rule : shipped_rules()) {
    SCOPED_TRACE(rule.origin.to_string());
    EXPECT_NO_THROW(check_rule(rule));
    EXPECT_FALSE(rule.matches.empty() || rule.ignores.empty());
    EXPECT_FALSE(rule.sources.empty());
    EXPECT_NE(find_cause(rule.cause), nullptr);
    for (const auto& sample : rule.matches) {
      std::string scratch;
      const std::string_view line = plain_text(sample, scratch);
      EXPECT_EQ(std::ranges::count(analysis.matcher.match(line, parse_prefix(line)),
                                   &rule - shipped_rules().data(), &Matcher::Match::id),
                1)
          << sample;
    }
  }
}

TEST(ShippedRules, AllStayOnTheFastPath) {
  for (const Rule& rule : shipped_rules()) {
    const Strings literals = required_literals(rule.match.expression());
    EXPECT_FALSE(literals.empty()) << rule.origin.to_string();
    for (const auto& literal : literals)
      EXPECT_GE(literal.size(), 7U) << rule.origin.to_string() << ": " << literal;
  }
}

TEST(ShippedRules, CoverEveryCauseThatShowsInText) {
  for (const CauseInfo& cause : known_causes()) {
    // Only a running job shows these.
    if (any_glob_matches({"hang.stalled", "slow.*", "checkpoint.not-resumed", "restart.*"},
                         std::string(cause.id)))
      continue;
    EXPECT_GT(std::ranges::count(shipped_rules(), cause.id, &Rule::cause), 0) << cause.id;
  }
}

TEST(Rule, APatternInABlockOrWithCurlyQuotesMatches) {
  for (const char* style : {"|", ">", "|+", ">-"}) {
    const auto rules = parse_rule_pack(YamlValue::parse(
        fmt::format("rules:\n- cause: site.x\n  match: {}\n    can’t connect$\n\n", style), "pack"));
    EXPECT_EQ(rules[0].match.find("it can't connect"), "can't connect") << style;
  }
}

TEST(Rule, APatternOfEndlessGroupsIsRefused) {
  const std::string opened(100'000, '(');
  for (const std::string& pattern : {opened, fmt::format("{}a{}", opened, std::string(opened.size(), ')'))}) {
    EXPECT_EQ(required_literals(pattern), Strings());
    EXPECT_THROW(check_rule({.match = Pattern(pattern)}), UserError);
  }
}

TEST(Rule, AppendsToAVariableWithoutLosingOrOverridingTheUsersEntries) {
  const auto rules = parse_rule_pack(YamlValue::parse(
      "rules: [{cause: memory.shm, match: x, correction: {id: a, class: neutral, append: {V: 'k:1'}}}]",
      "pack"));
  const auto value_from = [&](const std::string& current) {
    return rules[0].to_finding("x", {{"V", current}}).corrections[0].to;
  };
  EXPECT_EQ(value_from(""), "k:1");
  EXPECT_EQ(value_from("j:2"), "j:2,k:1");
  EXPECT_EQ(value_from("k:0"), "k:0");
}

}  // namespace gpurun
