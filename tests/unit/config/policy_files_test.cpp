#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/files.hpp"
#include "config/hook_command.hpp"
#include "config/layers.hpp"
#include "history/saving.hpp"

namespace gpurun {
namespace {

class InFolder : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(make_private_folder(folder), 0);
    setenv("XDG_STATE_HOME", folder.c_str(), 1);
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string write(const std::string& name, const std::string& text, unsigned mode = 0600) {
    std::string path = fmt::format("{}/{}", folder, name);
    EXPECT_EQ(write_atomically(path, text, mode), 0);
    return path;
  }

  Policy read(const std::string& text) { return load_policy({.files = {write("p.yaml", text)}}); }

  std::string refusal(const std::string& text) {
    try {
      read(text);
    } catch (const UserError& error) {
      return fmt::format("{}; {}", error.what(), error.help);
    }
    return "accepted";
  }

  const std::string folder =
      fmt::format("{}/gpurun-test-{}", std::filesystem::temp_directory_path().string(), random_hex(6));
};

using PolicyFile = InFolder;
using Saving = InFolder;
using Program = InFolder;

Setting naming(const std::string& path) { return {find_option("policy"), YamlValue::word(path, "--policy")}; }

TEST_F(PolicyFile, OneThatIsOnlyFoundRunsNothingAndOneThatIsNamedIsReadOnce) {
  write("base.yaml", "{plugin: base.yaml, key-file: k, on: [{cause: '*', run: x}]}");
  const std::string file = write("gpurun.yaml", R"(
extends: base.yaml
report: r.json
max-attempts: 7
apply: [A=b, renumber, 'tcp-store:f->h:1']
on: [{cause: unknown, action: retry, env: {A: b}, args: {--n: halve, --m: 2, --c: evil.py, --x=y: 1, --z: add}}]
)");
  const Policy found = load_policy({.found = file});
  EXPECT_EQ(join(found.found.skipped, " "), "`plugin` `key-file` `run` `report` `apply` `env` `args`");
  EXPECT_EQ(fmt::format("{}{}{}{}{}", found.report, found.key_file, found.plugins.size(), found.apply.size(),
                        found.max_attempts),
            "017");
  EXPECT_EQ(spell_entry(found.entries[0]), "{cause: unknown, action: retry, args: {--n: halve, --m: 2}}");
  EXPECT_TRUE(found.hooks_for("nccl.transport").empty());
  EXPECT_TRUE(found.entries[0].is_users && !found.entries[1].is_users);

  const Policy named = load_policy({.found = file, .flags = {naming(folder + "/./gpurun.yaml")}});
  EXPECT_TRUE(named.found.skipped.empty());
  EXPECT_EQ(named.report, folder + "/./r.json");
  EXPECT_EQ(named.entries.size(), 3U);
  EXPECT_EQ(named.hooks_for("nccl.transport").size(), 1U);
}

TEST_F(PolicyFile, RootMayNameAnotherUsersButNotFindIt) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give a file away";
  const std::string file = write("gpurun.yaml", "extends: base.yaml");
  const std::string base = write("base.yaml", "max-attempts: 7");
  ASSERT_EQ(chown(file.c_str(), 12345, 12345) + chown(base.c_str(), 12345, 12345), 0);
  EXPECT_THROW(load_policy({.found = file}), UserError);
  EXPECT_EQ(load_policy({.found = file, .flags = {naming(file)}}).max_attempts, 7);
  ASSERT_EQ(chown(base.c_str(), 12346, 12346), 0);
  EXPECT_THROW(load_policy({.flags = {naming(file)}}), UserError);
}

TEST_F(PolicyFile, AnEntryThatOnlyRunsLeavesTheActionToLaterOnes) {
  const Policy policy = read(
      "{extends: resilient, on: [{cause: '*', run: a}, {cause: nccl.*, action: kill, run: b}, {cause: '*', "
      "run: c}]}");
  EXPECT_EQ(policy.entry_for("hardware.gpu").times, 1);
  EXPECT_EQ(policy.entry_for("nccl.transport").action, Action::kill);
  for (const auto& [cause, second] : {std::pair{"hardware.gpu", "c"}, {"nccl.transport", "b"}}) {
    ASSERT_EQ(policy.hooks_for(cause).size(), 2U);
    EXPECT_EQ(policy.hooks_for(cause)[1]->run.back(), second);
  }
}

TEST_F(PolicyFile, ACommaNeverSplitsAValueSilently) {
  const auto entry = [](const std::string& keys) {
    return fmt::format("# é\non: [{{cause: '*', action: retry, {}}}]", keys);
  };
  for (const char* keys :
       {"env: {A: 2,3}", "env: {A: eth0,eth1 , B: c}", "args: {--gpus: 0, 1 }", "run: [x, --gpus=2,3]"}) {
    for (const char* mark : {"", "\uFEFF"})
      EXPECT_PRED2(contains, refusal(mark + entry(keys)), "comma ends a value");
  }
  EXPECT_PRED2(contains, refusal(entry("env: {A:1}")), "space after the colon");
  EXPECT_PRED2(contains, refusal(entry("env: {export A: 1}")), "no variable name");
  EXPECT_EQ(read(entry("env: {A: '2,3', B: , C: null, 'D': ~}")).entries[0].env,
            (EnvironmentEdits{{"A", "2,3"}, {"B", {}}, {"C", {}}, {"D", {}}}));
}

TEST_F(PolicyFile, MergeKeysBlocksAndTheHomeFolderWork) {
  const Policy policy = read(
      "report: ~/r.json\nprogress-pattern: |\n  step \\d+\non:\n"
      "- &a {cause: unknown, action: kill}\n- {cause: nccl.*, <<: *a}\n");
  EXPECT_EQ(policy.report, expand_home("~") + "/r.json");
  EXPECT_TRUE(policy.report.starts_with('/'));
  EXPECT_EQ(policy.progress_pattern, "step \\d+");
  EXPECT_EQ(spell_entry(policy.entries[1]), "{cause: 'nccl.*', action: kill}");
  EXPECT_PRED2(contains, refusal("progress-pattern: |\n  a\n  b\n"), "line break");
  EXPECT_PRED2(contains, refusal("progress-pattern: donn\xe9s"), "UTF-8");
}

TEST_F(PolicyFile, AHookIsFoundBesideIt) {
  const std::string hook = write("hook.sh", "#!/bin/sh\n", 0700);
  const auto command = [&](const std::string& run) {
    return read(fmt::format("on:\n- cause: unknown\n  run: {}", run)).entries[0].run;
  };
  const std::pair<const char*, const char*> samples[] = {
      {"[./hook.sh, a]", "@ a"},
      {"[hook.sh]", "@"},
      {"[sh, -e, hook.sh]", "sh -e @"},
      {"[tee, hook.sh]", "tee hook.sh"},
      {"A=b ./hook.sh 'x; ./hook.sh' | sh \"hook.sh\"", "/bin/sh -c A=b @ 'x; ./hook.sh' | sh @"},
      {"cd /; ./hook.sh", "/bin/sh -c cd /; ./hook.sh"}};
  for (const auto& [run, expected] : samples) {
    EXPECT_EQ(join(command(run), " "), replace_all(expected, "@", hook));
    EXPECT_EQ(hook_problem(command(run)), "");
  }
  for (const char* run : {"[./gone.sh]", "./gone.sh x", "gone.sh", "[sh, gone.sh]", "true && sh gone.sh"})
    EXPECT_PRED2(contains, hook_problem(command(run)), "gone.sh: ");
}

TEST_F(Program, ThatCannotRunIsToldWhy) {
  EXPECT_PRED2(contains, why_cannot_run(write("a", "#!/bin/sh\r\ntrue\r\n", 0700), ENOENT), "CRLF");
  EXPECT_EQ(why_cannot_run(write("b", "#! /no/python -u\n", 0700), ENOENT),
            "its interpreter /no/python is missing");
  EXPECT_PRED2(contains, why_cannot_run(write("c", "#!/bin/sh\n"), EACCES), "chmod +x");
  EXPECT_EQ(why_cannot_run(folder + "/d", ENOENT), "command not found");
}

TEST_F(Saving, ReplacesItsRecordAndARequeueGoesOnFromOneThatWasCutOff) {
  const Policy policy{.report = folder + "/link"};
  std::filesystem::create_symlink(write("r.json", "older", 0644), policy.report);
  JobSpec job{{"train"}, {{"SLURM_JOB_ID", "5"}}};
  RunRecord run = open_record(policy, job, {});
  clear_report(policy);
  EXPECT_FALSE(path_exists(policy.report));
  for (const int number : {1, 2}) {
    run.attempts.push_back(
        {.number = number, .exit_code = 1, .diagnosis = {Finding{.cause = "unknown"}, {}}});
    run.budget.attempts = number;
    EXPECT_EQ(save_record(policy, job, run), Strings());
    EXPECT_EQ(std::ssize(load_report(folder + "/r.json").attempts), number);
    EXPECT_EQ(History().entries().size(), 1U);
  }
  job.env["SLURM_RESTART_COUNT"] = "1";
  const RunRecord next = open_record(policy, job, {});
  EXPECT_EQ(std::tuple(next.id, next.attempts.size(), next.budget.attempts, next.budget.other_starts),
            std::tuple(run.id, 2U, 2, 1));
}

TEST_F(Saving, LeavesPipesAndOpenDescriptorsAlone) {
  const std::string pipe = folder + "/pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  clear_report({.report = pipe});
  EXPECT_TRUE(path_exists(pipe));
  for (const char* path : {"/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "/dev/null"})
    EXPECT_EQ(replaceable_file(path), std::nullopt) << path;
}

}  // namespace
}  // namespace gpurun
