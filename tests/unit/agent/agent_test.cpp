#include <gtest/gtest.h>

#include "agent/change_log.hpp"
#include "agent/hold.hpp"
#include "agent/python_path.hpp"
#include "base/files.hpp"
#include "process/scratch_folder.hpp"

namespace gpurun {

TEST(PythonPath, TakesTheFormThatLeavesAScriptItsMeaning) {
  const std::pair<const char*, const char*> cases[] = {
      {"python t.py", "A"},
      {"export PYTHONPATH=src; echo $PYTHONPATH $MY_PYTHONPATH:x", "A"},
      {"# PYTHONPATH=${PYTHONPATH:-src}\npython t.py", "A"},
      {"export PYTHONPATH=$PYTHONPATH:lib", "A:"},
      {R"([ -d lib ] && export PYTHONPATH="lib:${PYTHONPATH:-}")", "A:"},
      {R"(export PYTHONPATH="$PYTHONPATH":lib)", "A:"},
      {"export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}lib", "A"},
      {"export PYTHONPATH=lib${PYTHONPATH:+:${PYTHONPATH}}", "A"},
      {"export PYTHONPATH=${PYTHONPATH:-src}", "none"},
      {": ${PYTHONPATH:=src}", "none"},
      {R"(if [ -z "$PYTHONPATH" ]; then PYTHONPATH=src; fi)", "none"},
      {"[[ -v PYTHONPATH ]] || export PYTHONPATH=src", "none"},
      {"PYTHONPATH ?= src", "none"},
  };
  for (const auto& [script, value] : cases)
    EXPECT_EQ(python_path_with("A", {{"bash", "-c", script}}).value_or("none"), value) << script;
  EXPECT_EQ(python_path_with("A", {{"bash", "-c", ": ${PYTHONPATH:=src}"}, {{"PYTHONPATH", "x"}}}), "A:x");
  EXPECT_EQ(python_path_with("A", {{"python"}, {{"PYTHONPATH", "x:A"}}}), "x:A");
}

TEST(PythonPath, FollowsTheScriptsThatAScriptNames) {
  const ScratchFolder folder;
  write_atomically(folder.path() + "/run", "source \"$(dirname $0)/env.sh\"\n. run\n");
  write_atomically(folder.path() + "/env.sh", "export PYTHONPATH=$PYTHONPATH:lib\n");
  EXPECT_EQ(python_path_with("A", {{"bash", folder.path() + "/run"}}), "A:");
}

TEST(ChangeLog, CountsAnOpenedFileOnlyIfItWasWrittenAndKeepsLaunchersApart) {
  const ScratchFolder folder;
  const ChangeLog log(folder.path(), false);
  EXPECT_FALSE(log.read().is_watched);
  const std::string results = folder.path() + "/results";
  write_atomically(results, "");
  write_atomically(folder.path() + "/7.node.a.changes",
                   fmt::format("start\t1\t4\nopened\tappended to r\t0 0\t{}\n", results));
  write_atomically(folder.path() + "/8.node.a.changes", "start\nchanged\tremoved x\n");
  EXPECT_EQ(log.read({7}).first, "");
  EXPECT_EQ(log.read({7}).world, 4);
  EXPECT_EQ(log.read().first, "removed x");
  write_atomically(results, "row\n");
  EXPECT_EQ(log.read({7}).first, "appended to r");
}

TEST(Hold, KeepsEveryByteOfACommand) {
  const JobSpec spec{{"python", "", "a b\n\xff"}, {{"A", "=1"}, {"B", ""}}};
  const Strings parts = split(trim(spell_restart(spec)), ' ');
  const seen::Hold hold =
      read_hold({.fields = {{"command", parts[0]}, {"env", parts[1]}, {"inputs", "0:12 63:99"}}})
          .value_or(seen::Hold());
  EXPECT_EQ(hold.spec.command, spec.command);
  EXPECT_EQ(hold.spec.env, spec.env);
  EXPECT_EQ(hold.inputs, (std::map<int, ino_t>{{0, 12}, {63, 99}}));
  EXPECT_FALSE(read_hold({.fields = {{"command", "xyz"}}}));
}

}  // namespace gpurun
