#include <gtest/gtest.h>

#include <filesystem>

#include "base/files.hpp"
#include "sources/agent_record.hpp"
#include "sources/oom_counter.hpp"

namespace gpurun {

TEST(OomCounter, CountsOnlyNewKillsInTheNearestGroupThatHasACounter) {
  const std::string root = fmt::format("{}oom-counter-{}", testing::TempDir(), getpid());
  std::filesystem::create_directories(root + "/proc/self");
  std::filesystem::create_directories(root + "/sys/fs/cgroup/job/step");
  write_atomically(root + "/proc/self/cgroup", "0::/job/step\n");
  EXPECT_FALSE(OomCounter(root).new_kills());

  const std::string file = root + "/sys/fs/cgroup/job/memory.events";
  write_atomically(file, "oom 9\noom_kill 4\n");
  const OomCounter counter(root);
  EXPECT_FALSE(counter.new_kills());
  write_atomically(file, "oom 9\noom_kill 6\n");
  EXPECT_EQ(counter.new_kills().value_or(Evidence()).text, "oom_kill rose by 2 in " + file);
  std::filesystem::remove_all(root);
}

TEST(AgentRecords, AreTypedAndKeepWhoSentThem) {
  Event sender{.pid = 7};
  const auto observed = [&](const std::string& line) {
    return observation_of(read_agent_line(line, sender).value_or(Event()));
  };
  const auto hello = std::get<seen::Hello>(
      observed(R"({"kind": "hello", "rank": "3", "torch": "1", "stderr": "/a", "stderr_size": "12"})").what);
  EXPECT_TRUE(hello.uses_torch);
  EXPECT_EQ(hello.output_files.at("/a"), 12);
  const Observation dump = observed("Fatal Python error: Aborted");
  EXPECT_EQ(std::get<seen::DumpLine>(dump.what).text, "Fatal Python error: Aborted");
  EXPECT_EQ(std::pair(dump.process.pid, dump.record->rank), std::pair(7, std::optional(3)));
  EXPECT_TRUE(std::holds_alternative<seen::ForPlugins>(observed(R"({"kind": "from a later agent"})").what));
}

}  // namespace gpurun
