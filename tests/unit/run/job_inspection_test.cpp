#include "run/job_inspection.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "base/files.hpp"
#include "diagnosis/root_cause.hpp"

namespace gpurun {

TEST(OomCounter, CountsOnlyNewKillsInTheNearestGroupThatHasACounter) {
  const std::string root = cat(testing::TempDir(), "oom-counter-", getpid());
  std::filesystem::create_directories(root + "/proc/self");
  std::filesystem::create_directories(root + "/sys/fs/cgroup/job/step");
  write_atomically(root + "/proc/self/cgroup", "0::/job/step\n");
  EXPECT_EQ(OomCounter(root).new_kills(), std::nullopt);
  write_atomically(root + "/sys/fs/cgroup/job/memory.events", "oom 9\noom_kill 4\n");
  const OomCounter counter(root);
  const auto cause_of_sigkill = [&] {
    std::vector<Finding> findings;
    add_findings_for_end({.wait_status = SIGKILL}, counter, findings);
    return find_root_cause(findings).cause.value_or(Finding{}).cause;
  };
  EXPECT_EQ(cause_of_sigkill(), "process.crashed");
  write_atomically(root + "/sys/fs/cgroup/job/memory.events", "oom 9\noom_kill 6\n");
  EXPECT_EQ(cause_of_sigkill(), "memory.host-oom");
  EXPECT_EQ(counter.new_kills(), 2);
  std::filesystem::remove_all(root);
}

TEST(Ending, AStopDuringALongWaitNamesTheWait) {
  std::vector<Finding> findings{{.cause = "hang.collective",
                                 .role = Role::hint,
                                 .urgency = Urgency::notice,
                                 .summary = "rank 0 waits"}};
  add_findings_for_end({.wait_status = SIGTERM, .stop_signal = SIGTERM}, OomCounter(), findings);
  const Finding cause = find_root_cause(findings).cause.value_or(Finding{});
  EXPECT_EQ(cause.cause, "scheduler.stopped");
  EXPECT_TRUE(contains(join(cause.notes, " "), "rank 0 waits"));
}

TEST(Ending, AnErrorWellAfterASignalIsTheCause) {
  const auto cause_after = [](int signal, Finding error, int wait_status = W_EXITCODE(1, 0)) {
    std::vector<Finding> findings{std::move(error)};
    add_findings_for_end({.wait_status = wait_status, .stop_signal = signal, .time = 30, .stopped_at = 10},
                         OomCounter(), findings);
    return find_root_cause(findings).cause.value_or(Finding{}).cause;
  };
  const Finding bug{.cause = "user.error", .role = Role::exception, .fatal = true, .time = 20};
  EXPECT_EQ(cause_after(SIGHUP, bug), "user.error");
  EXPECT_EQ(cause_after(SIGTERM, bug), "scheduler.stopped");
  EXPECT_EQ(cause_after(SIGTERM, {.cause = "storage.full", .time = 20}), "storage.full");
  EXPECT_EQ(cause_after(SIGINT, {.cause = "storage.full", .time = 10.2}), "scheduler.stopped");
  EXPECT_EQ(cause_after(SIGINT, {.cause = "storage.full", .time = 20}, SIGINT), "scheduler.stopped");
}

}  // namespace gpurun
