#include <gtest/gtest.h>
#include <netinet/in.h>

#include <thread>

#include "base/descriptor.hpp"
#include "fake_host.hpp"
#include "hang/hang_detector.hpp"
#include "hang/ras.hpp"

namespace gpurun {
namespace {

using HangSimulation = Simulation<hang::HangDetector>;

struct HungJob {
  HungJob(int ranks, const std::string& deadline)
      : world(ranks), simulation({{"policy.hang-timeout", deadline}}) {
    for (int rank = 0; rank < world; ++rank)
      simulation.record("met", rank, rank, {{"world", std::to_string(world)}});
  }

  /// All but `absent` wait.
  void stall(double seconds, int absent,
             const HangSimulation::Fields& absent_sample = {{"stack", "data.py:4 in load"}}) {
    simulation.run_for(seconds, [&] {
      for (int rank = 0; rank < world; ++rank) {
        simulation.record(
            "sample", rank, rank,
            rank == absent
                ? absent_sample
                : HangSimulation::Fields{{"counts", "0=" + std::to_string(operations)},
                                         {"group", "0"},
                                         {"operation", "all_reduce"},
                                         {"stack", "train.py:" + std::to_string(rank % 50) + " in step"}});
      }
    });
  }

  void train(double seconds) {
    simulation.run_for(seconds, [&] {
      ++operations;
      for (int rank = 0; rank < world; ++rank)
        simulation.record("sample", rank, rank, {{"counts", "0=" + std::to_string(operations)}});
    });
  }

  void lose_ranks() {
    for (int rank = 0; rank < world; ++rank) simulation.record("gone", rank, rank);
  }

  plugin::Finding stop() {
    simulation.stop();
    lose_ranks();
    return simulation.last_words();
  }

  int world;
  int operations = 8;
  HangSimulation simulation;
};

}  // namespace

TEST(HangDetector, NotesOnceAfterFiveMinutesAndNeverEndsAJobUnasked) {
  HungJob job(4, "");
  job.stall(295, 2);
  EXPECT_TRUE(job.simulation.findings.empty());
  job.stall(7200, 2);
  ASSERT_EQ(job.simulation.findings.size(), 1U);
  EXPECT_EQ(job.simulation.findings[0].kind, GPURUN_FINDING_NOTICE);
  EXPECT_EQ(job.simulation.findings[0].rank, 2);
}

TEST(HangDetector, TenThousandRanksFitOneScreenWithTheOddRankFirst) {
  HungJob job(10'000, "0.5");
  job.stall(0.9, 4321);
  ASSERT_EQ(job.simulation.findings.size(), 1U);
  const plugin::Finding& finding = job.simulation.findings[0];
  EXPECT_EQ(std::tuple(finding.kind, finding.rank, finding.frame),
            std::tuple(GPURUN_FINDING_OVERDUE, 4321, "data.py:4 in load"));
  EXPECT_EQ(finding.summary, "ranks 0-4320 and 4322-9999 have waited 1s in all_reduce for rank 4321");
  EXPECT_EQ(finding.details.at(0), "rank 4321: not in a collective");
  EXPECT_LE(finding.details.size(), 25U);
}

TEST(HangDetector, SeparateWaitsSuspensionAndDebuggersDoNotAddUp) {
  HungJob job(2, "100");
  for (int round = 0; round < 3; ++round, ++job.operations) job.stall(80, 1);
  job.stall(1000, 1, {{"debugger", "1"}});
  job.stall(40, 1);
  job.simulation.now += 5000;
  job.stall(40, 1);
  EXPECT_TRUE(job.simulation.findings.empty());
  job.stall(40, 1);
  EXPECT_EQ(job.simulation.findings.size(), 1U);
}

TEST(HangDetector, UnequalCountsAloneProveNothing) {
  HungJob job(3, "10");
  job.simulation.run_for(1000, [&] {
    for (int rank = 0; rank < 3; ++rank)
      job.simulation.record("sample", rank, rank, {{"counts", rank == 2 ? "0=2" : "0=7"}});
  });
  EXPECT_TRUE(job.simulation.findings.empty());
}

TEST(HangDetector, CountsAreComparedOnlyWithinOneGroup) {
  // Ranks 0 and 1 are a pair that is further on than 2 and 3, and all four spin in a long kernel.
  const auto findings_with = [](const char* count_of_rank_3) {
    HungJob job(4, "10");
    job.simulation.run_for(100, [&] {
      for (int rank = 0; rank < 4; ++rank) {
        const std::string pair = rank < 2 ? "1" : "1@2";
        job.simulation.record("sample", rank, rank,
                              {{"counts", fmt::format("0=3,{}={}", pair,
                                                      rank < 2    ? "9"
                                                      : rank == 2 ? "5"
                                                                  : count_of_rank_3)},
                               {"waits_if_ahead", "0," + pair},
                               {"spins", "1"}});
      }
    });
    return job.simulation.findings;
  };
  EXPECT_TRUE(findings_with("5").empty());
  EXPECT_EQ(findings_with("4").at(0).summary, "rank 2 has waited 10s in a collective for rank 3");
}

TEST(HangDetector, AStopNamesTheHangWhicheverWayItArrives) {
  const std::map<std::string, void (*)(HungJob&)> ways{{"once", [](HungJob& job) { job.simulation.stop(); }},
                                                       {"after the ranks have died of it",
                                                        [](HungJob& job) {
                                                          job.lose_ranks();
                                                          job.simulation.stop();
                                                        }},
                                                       {"twice", [](HungJob& job) {
                                                          job.simulation.stop();
                                                          job.simulation.record("gone", 1, 1);
                                                          job.simulation.run_for(20);
                                                          job.simulation.stop();
                                                        }}};
  for (const auto& [way, arrive] : ways) {
    HungJob job(2, "");
    job.train(3);
    job.stall(5, 1);
    arrive(job);
    job.lose_ranks();
    const plugin::Finding last = job.simulation.last_words();
    EXPECT_EQ(std::tuple(last.cause, last.rank, last.frame),
              std::tuple("hang.collective", 1, "data.py:4 in load"))
        << way;
    EXPECT_EQ(last.notes.at(0), "the job was stopped; this is how it stood then") << way;
  }
}

TEST(HangDetector, AStopThatPassedGpurunByKeepsItsId) {
  HungJob job(2, "");
  job.stall(10, 1);
  job.lose_ranks();
  const plugin::Finding last = job.simulation.last_words();
  EXPECT_EQ(std::tuple(last.cause, last.rank), std::tuple("scheduler.stopped", 1));
}

TEST(HangDetector, AHealthyJobThatIsStoppedIsNotCalledHung) {
  const std::map<std::string, void (*)(HungJob&)> stories{
      {"training", [](HungJob& job) { job.train(100); }},
      {"a short wait", [](HungJob& job) { job.stall(2, 1); }},
      {"slow steps",
       [](HungJob& job) {
         for (int step = 0; step < 3; ++step, ++job.operations) job.stall(8 + step, 1);
       }},
      {"a first checkpoint",
       [](HungJob& job) {
         job.stall(60, 0,
                   {{"stack", "/site-packages/torch/serialization.py:9 in _write\ntrain.py:7 in main"}});
       }},
      {"an evaluation",
       [](HungJob& job) {
         for (int line = 0; line < 20; ++line)
           job.stall(1, 0,
                     {{"stack",
                       "/site-packages/torch/nn/modules/conv.py:" + std::to_string(line) + " in forward"}});
       }},
      {"a debugger",
       [](HungJob& job) {
         job.stall(60, 1, {{"debugger", "1"}});
       }},
      {"a stop that it survived", [](HungJob& job) {
         job.stall(10, 1);
         job.simulation.stop();
         job.train(10);
       }}};
  for (const auto& [story, happen] : stories) {
    HungJob job(2, "");
    job.train(3);
    happen(job);
    EXPECT_EQ(job.stop().cause, "scheduler.stopped") << story;
  }
}

TEST(HangDetector, WhatStartUpTookDoesNotExcuseALaterWait) {
  HungJob job(2, "");
  job.stall(20, 1);
  for (int rank = 0; rank < 2; ++rank) job.simulation.record("training", rank, rank);
  job.train(3);
  job.stall(6, 1);
  EXPECT_EQ(job.stop().cause, "hang.collective");
}

TEST(HangDetector, RanksThatAllStandStillAreStalledOnlyIfBlocked) {
  for (const auto& [idle, cause] :
       {std::pair{"blocked", "hang.stalled"}, {"resting", "scheduler.stopped"}, {"", "scheduler.stopped"}}) {
    HungJob job(1, "");
    job.stall(10, 0, {{"counts", "0=1"}, {"stack", "data.py:4 in load"}, {"idle", idle}});
    const plugin::Finding last = job.stop();
    EXPECT_EQ(last.cause, cause);
    EXPECT_NE((last.frame + last.notes.at(0)).find("data.py:4"), std::string::npos);
  }
}

TEST(Ras, IsAskedOnlyWhenOneOfTheJobsRanksListens) {
  const Descriptor listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  ASSERT_TRUE(bind(listener.get(), generic, size) == 0 && listen(listener.get(), 1) == 0 &&
              getsockname(listener.get(), generic, &size) == 0);
  const std::string endpoint = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  EXPECT_EQ(hang::query_ras(endpoint, {getppid()}), "");
  EXPECT_FALSE(wait_readable(listener.get(), 0));

  const std::jthread service([&] {
    const Descriptor client(accept(listener.get(), nullptr, nullptr));
    std::array<char, 64> request{};
    recv(client.get(), request.data(), request.size(), 0);
    write_all(client.get(),
              "OK\nWarnings\n  Rank 9 has launched up to operation 41 -- GPU 1 managed by process 77 on node "
              "10.0.0.2\n");
  });
  plugin::Finding finding;
  hang::add_ras_report(hang::query_ras(endpoint, {getpid()}), finding);
  EXPECT_EQ(finding.details, plugin::Strings{"NCCL's RAS: Rank 9 has launched up to operation 41 -- GPU 1 "
                                             "managed by process 77 on node 10.0.0.2"});
}

}  // namespace gpurun
