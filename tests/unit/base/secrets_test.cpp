#include "base/secrets.hpp"

#include <gtest/gtest.h>

#include "cluster/message.hpp"
#include "detect/rule_pack.hpp"
#include "views/announcements.hpp"
#include "views/json_report.hpp"
#include "views/message.hpp"
#include "views/metrics.hpp"
#include "views/notices.hpp"
#include "views/status_json.hpp"

// All secrets here are made up.

namespace gpurun {

TEST(Secrets, AreFoundByTheirSignsAndNothingAroundThemChanges) {
  const std::pair<std::string, std::string> samples[] = {
      {"x --secretKey=@ --lr 3", "abc"},
      {"x -token @ y", "abc"},
      {"x --hf_token \\\n  @ y", "abc"},
      {"x --password \"@\" y", "a \\\" b"},
      {"x --password '@' y", "a b"},
      {"sh -c 'x --password '\\''@'\\'' y'", "a b"},
      {"Command '['x', '--token', '@']' returned", "abc"},
      {"run: [x, --token, @]", "abc"},
      {"Namespace(api_key='@', lr=3)", "abc"},
      {"login(token=@)", "abc"},
      {R"({"accessToken": "@", "n": 1})", "abc"},
      {R"("{\"client_secret\": \"@\"}")", "abc"},
      {"os.environ['HF_TOKEN'] = '@'", "abc"},
      {"env: {DB_PASSWORD: @, A: b}", "abc"},
      {"password: @", "swordfish"},
      {"--export=ALL,API_KEY_2=@,A=b", "abc"},
      {"s3://AKID:@\1bucket/k", "wJal/abc"},
      {"postgres://u:@\1h/db", "p\1ss/word"},
      {"redis://:@\1h:6379", "abc"},
      {"smtp://me\1example.org:@\1h", "abc"},
      {"git+https://u:@\1example.org/r.git\1main", "abc"},
      {"https://@\1example.org/r", "0123456789abcdef01234567"},
      {"https://example.org/f?a=1&X-Amz-Signature=@&b=2", "0123456789abcdef"},
      {"Authorization: Bearer @", "abc.def"},
      {"-H 'Authorization: Basic @' url", "YTpi"},
      {"sent Bearer @ twice", "abcdefgh.ijk"},
      {"refused @.", "hf_abcdefghijklmnopqrstuvwxyz"},
      {"refused (@)", "sk-proj-abcdefghijklmnopqrst_uv"},
      {"id @ is unknown", "AKIAABCDEFGHIJKLMNOP"},
  };
  for (const auto& [form, secret] : samples) {
    const auto with = [text = form](std::string_view value) {
      return replace_all(replace_all(text, "@", value), "\1", "@");
    };
    EXPECT_EQ(masked(with(secret)), with("***"));
    EXPECT_EQ(masked(with("***")), with("***"));
  }
}

TEST(Secrets, OrdinaryTextStaysAsItIs) {
  for (const char* text :
       {"--max-tokens 512 --tokenizer=gpt2 --key-file k --eos_token END --sort-key length",
        "ms_per_token=12.5", "--use_auth_token --lr 3", "use_auth_token=True token=None password='' x='y'",
        "sorted(x, key=lambda y: 1)", "--token $HF_TOKEN --password \"${PW}\"",
        "argument --token: expected one argument", "Unexpected token: foo", "without --token, the job fails",
        "for key: store_based_barrier_key:1 (world_size=2", "in hf_raise_for_status_and_more",
        "if token == other:", "tcp://node0:29500 https://registry:5000/image@sha256:ab ssh://git@host:22/r",
        "monkey=banana PWD=/home/me", "task-abcdefghijklmnopqrstuvwxyz"})
    EXPECT_EQ(masked(text), text);
}

TEST(Secrets, OnceLearntAreMaskedWhereverTheyAreRepeatedAndBeforeAnyCut) {
  learn_secrets({{"A_TOKEN", "first1secret2value3\r\n"},
                 {"DB", "db://u:second2@h"},
                 {"A_KEY", "1"},
                 {"B_KEY", "/tmp/."}},
                {"x", "--password", "thirdly"});
  EXPECT_EQ(masked("xfirst1secret2value3x second2 thirdly 1 /tmp/. thirdlyish"),
            "x***x *** *** 1 /tmp/. thirdlyish");
  EXPECT_EQ(printable("a first1secret2value3 b", 6), "a *** …");
  EXPECT_EQ(printable(fmt::format("token='{}' b", std::string(5000, 'x')), 20), "token='***…");
  EXPECT_EQ(printable("first1sec\aret2value3"), "***");
  EXPECT_EQ(masked("t2value3 was cut, as was first1secr"), "*** was cut, as was ***");
}

TEST(Secrets, ACommandIsMaskedWordByWord) {
  EXPECT_EQ(masked_command({"x", "--token", "a b", "+db.password=c;d", "--key", "--n", "-c", "TOKEN=e run"}),
            (Strings{"x", "--token", "***", "+db.password=***", "--key", "--n", "-c", "TOKEN=*** run"}));
}

TEST(Secrets, ARuleCannotCaptureOneAwayFromItsName) {
  const auto rules = parse_rule_pack(
      YamlValue::parse("rules: [{cause: site.x, match: '=(?P<v>\\w+) bad', summary: '{v}'}]", "pack"));
  EXPECT_EQ(rules[0].to_finding("password=abc bad", {}).summary, "***");
  EXPECT_EQ(rules[0].to_finding("name=abc bad", {}).summary, "abc");
}

TEST(Secrets, ReachNoReportAndNoOtherMember) {
  const std::string text = "token=hush";
  const Finding cause{
      .cause = "unknown",
      .summary = text,
      .frame = text,
      .evidence = {{text, 1, text}},
      .notes = {text},
      .details = {text},
      .advice = {text},
      .corrections = {{.id = "env", .to = "hush", .env = {{"A_TOKEN", "hush"}}, .description = text}},
      .captures = {{"x", text}}};
  const RunRecord run{
      .command = {"x", "--token", "hush"},
      .attempts = {{.diagnosis = {cause, {cause}}, .corrections = cause.corrections, .action = text}},
      .next_time = text};
  const Status status{.run = run, .ranks = {{.frame = text}}, .stall = text};
  for (const std::string& output :
       {json_report(run), json_history({{.run = run}}, {}), json_status(status, -1), spell_metrics(status),
        notice_of(run, "gave-up"), encode({.text = text, .cause = cause}),
        MessageStyle(false).finding(cause, {.action = text})})
    EXPECT_FALSE(contains(output, "hush")) << output;
}

TEST(CorrectedCommand, IsExactButForItsSecretsOrIsNotOffered) {
  const auto offered = [](const Strings& command) {
    return corrected_command({}, {command, {}}, {command, {{"A_KEY", "a b"}, {"FIX", "1"}}});
  };
  EXPECT_EQ(offered({"sh", "-c", "x --token 'a b' \"it's\""}),
            R"(A_KEY='***' FIX=1 gpurun -- sh -c 'x --token '\''***'\'' "it'\''s"')");
  for (const std::string& word : Strings{"a\tb", "a\nb", "\xff", std::string(3000, 'x')})
    EXPECT_EQ(offered({"x", word}), "");
}

}  // namespace gpurun
