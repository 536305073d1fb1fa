#include "diagnosis/diagnose.hpp"

#include <gtest/gtest.h>

#include <csignal>

#include "scripted_job.hpp"

namespace gpurun {
namespace {

Finding cause_of(const ScriptedJob& job, const Ending& end, std::vector<Finding> findings = {}) {
  for (std::size_t i = 0; i < findings.size(); ++i) findings[i].order = i + 1;
  return diagnose(job.state, end, findings, {}).cause.value_or(Finding());
}

constexpr int status_1 = W_EXITCODE(1, 0);

}  // namespace

TEST(Diagnose, SigkillIsLackOfRamOnlyIfTheKernelSaysSo) {
  EXPECT_EQ(cause_of(ScriptedJob(), {.wait_status = SIGKILL}).cause, "process.crashed");
  EXPECT_EQ(cause_of(ScriptedJob(), {.wait_status = SIGKILL, .oom_kill = Evidence()}).cause,
            "memory.host-oom");
  EXPECT_EQ(cause_of(ScriptedJob(), {.wait_status = SIGSEGV, .oom_kill = Evidence()}).cause,
            "process.crashed");
}

TEST(Diagnose, AStopDuringALongWaitNamesTheWait) {
  const Finding wait{
      .cause = "hang.collective", .role = Role::hint, .urgency = Urgency::notice, .summary = "rank 0 waits"};
  const Finding cause = cause_of(ScriptedJob().at(9, seen::Stop{SIGTERM}), {.wait_status = SIGTERM}, {wait});
  EXPECT_EQ(cause.cause, "scheduler.stopped");
  EXPECT_TRUE(contains(join(cause.notes, " "), "rank 0 waits"));
}

TEST(Diagnose, AnErrorWellAfterASignalIsTheCause) {
  const auto cause_after = [](int signal, const Finding& error, int wait_status = status_1) {
    return cause_of(ScriptedJob().at(10, seen::Stop{signal}).at(30), {.wait_status = wait_status, .time = 30},
                    {error})
        .cause;
  };
  const Finding bug{.cause = "user.error", .role = Role::exception, .fatal = true, .time = 20};
  EXPECT_EQ(cause_after(SIGHUP, bug), "user.error");
  EXPECT_EQ(cause_after(SIGTERM, bug), "scheduler.stopped");
  EXPECT_EQ(cause_after(SIGTERM, {.cause = "storage.full", .time = 20}), "storage.full");
  EXPECT_EQ(cause_after(SIGINT, {.cause = "storage.full", .time = 10.2}), "scheduler.stopped");
  EXPECT_EQ(cause_after(SIGINT, {.cause = "storage.full", .time = 20}, SIGINT), "scheduler.stopped");
}

TEST(Diagnose, AnErrorBeforeTrainingWentOnIsNoCause) {
  ScriptedJob job;
  job.starts(0, 1).rank(0, 50, seen::Milestone::training).at(86'400);
  EXPECT_EQ(cause_of(job, {.wait_status = status_1}, {{.cause = "nccl.transport", .time = 5}}).cause,
            "unknown");
  EXPECT_EQ(cause_of(job, {.wait_status = status_1}, {{.cause = "nccl.transport", .time = 60}}).cause,
            "nccl.transport");
}

TEST(Diagnose, ARankThatWentWithoutAWordIsBlamedForTheOthersLoss) {
  ScriptedJob job;
  for (const int rank : {0, 1, 2}) job.starts(rank, 3).rank(rank, 1, seen::Milestone::met);
  job.rank(2, 8, seen::Milestone::gone).at(10);
  const Finding loss{.cause = "network.connection-lost", .role = Role::consequence, .rank = 0, .time = 9};
  const Finding cause = cause_of(job, {.wait_status = status_1}, {loss});
  EXPECT_EQ(std::tuple(cause.cause, cause.rank, cause.victims),
            std::tuple("process.crashed", 2, RankSet{0, 1}));
}

TEST(Diagnose, AProofOutranksALaterErrorOnlyIfTheJobEndedOfIt) {
  const Finding proof{.cause = "rendezvous.bad-rank", .urgency = Urgency::proof, .order = 2, .time = 5};
  const Finding earlier{.cause = "storage.full", .fatal = true, .time = 4};
  const Kill kill{.reason = proof, .ranks = {100}, .time = 5};
  ScriptedJob job("sh sweep.sh", true);
  job.at(5, kill).at(7);
  EXPECT_EQ(cause_of(job, {.wait_status = status_1, .kill = kill}, {earlier, proof}).cause,
            "rendezvous.bad-rank");
  EXPECT_EQ(cause_of(job, {.wait_status = status_1}, {earlier, proof}).cause, "storage.full");
}

TEST(Diagnose, WhatGpurunsOwnSignalCausedIsNoCause) {
  const Finding dying{.cause = "user.error", .role = Role::exception, .fatal = true, .time = 6};
  EXPECT_EQ(cause_of(ScriptedJob().at(7), {.kill = Kill{.time = 5}}, {dying}).cause, "");
  EXPECT_EQ(cause_of(ScriptedJob().at(7), {.kill = Kill{.time = 6.5}}, {dying}).cause, "user.error");
}

}  // namespace gpurun
