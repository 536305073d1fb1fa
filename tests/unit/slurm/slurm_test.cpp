#include <gtest/gtest.h>

#include <filesystem>

#include "base/files.hpp"
#include "launchers/launch.hpp"
#include "slurm/faulty_node.hpp"
#include "slurm/scontrol.hpp"

namespace gpurun {

TEST(HostList, Expands) {
  EXPECT_EQ(join(hosts_in("gpu[07-09,12],cpu1,r[1-2]n[9-10]-ib,n[1-2]0,10.0.0.[2-3]"), " "),
            "gpu07 gpu08 gpu09 gpu12 cpu1 r1n9-ib r1n10-ib r2n9-ib r2n10-ib n10 n20 10.0.0.2 10.0.0.3");
  EXPECT_EQ(hosts_in("n[1"), Strings{"n[1"});
  EXPECT_EQ(hosts_in(""), Strings());
}

TEST(FaultyNode, IsOneOfTheJobsOrUnknown) {
  const JobSpec job{{"train"}, {{"SLURM_JOB_NODELIST", "n[1-2],10"}, {"SLURMD_NODENAME", "n1"}}};
  const std::pair<Finding, const char*> cases[] = {
      {{.host = "n2"}, "n2"},
      {{.host = "n2.cluster.example"}, "n2"},
      {{.host = host_name()}, "n1"},
      {{.host = "10.0.0.2"}, ""},
      {{.host = "login3"}, ""},
      {{}, ""},
      {{.role = Role::consequence, .host = "n2"}, ""},
      {{.host = "box", .node = "n2"}, "n2"},
      {{.host = "n2", .captures = {{"node", "n1"}}}, "n2"},
  };
  for (const auto& [cause, node] : cases) EXPECT_EQ(faulty_node(cause, job), node) << cause.host;
}

TEST(ScontrolJobId, NamesOneTaskOfAnArray) {
  const std::string folder = fmt::format("{}gpurun-scontrol-{}", testing::TempDir(), getpid());
  make_private_folder(folder);
  write_atomically(folder + "/scontrol", R"(#!/bin/sh
case $3 in 7|8|7_0) echo 'JobId=8 ArrayJobId=7 ArrayTaskId=0 JobName=a';; esac
case $3 in 7|7_1) echo 'JobId=7 ArrayJobId=7 ArrayTaskId=1 JobName=a';; esac
case $3 in 9) echo 'JobId=9 JobName=b ArrayJobId=7 ArrayTaskId=0';; 3_0) exit 1;; esac
)",
                   0700);
  const std::string path = environment_value("PATH");
  setenv("PATH", folder.c_str(), 1);
  const std::tuple<const char*, const char*, const char*, const char*, const char*> cases[] = {
      {"the task with the array's number", "7", "7", "1", "7_1"},
      {"another task", "8", "7", "0", "7_0"},
      {"in a node's prolog", "7", "", "", "7_1"},
      {"no array", "9", "", "", "9"},
      {"submitted by a task", "9", "7", "0", "9"},
      {"submitted by a task that Slurm has forgotten", "9", "3", "0", "9"},
  };
  for (const auto& [story, job, array, task, want] : cases) {
    EXPECT_EQ(
        scontrol_job_id(
            {.env = {{"SLURM_JOB_ID", job}, {"SLURM_ARRAY_JOB_ID", array}, {"SLURM_ARRAY_TASK_ID", task}}}),
        want)
        << story;
  }
  setenv("PATH", path.c_str(), 1);
  std::filesystem::remove_all(folder);
}

}  // namespace gpurun
