#include <gtest/gtest.h>

#include "fake_host.hpp"
#include "rendezvous/rendezvous_detector.hpp"

namespace gpurun {
namespace {

using Meeting = Simulation<rendezvous::RendezvousDetector>;

struct InitCall {
  int rank;
  int world;
  /// Nothing listens on these, should the detector look.
  int port = 1;
  const char* backend = "gloo";
  int local_world = 2;
};

void call_init(Meeting& meeting, int process, const InitCall& call) {
  meeting.record("init", process, call.rank,
                 {{"method", "env"},
                  {"address", "127.0.0.1"},
                  {"port", std::to_string(call.port)},
                  {"rank", std::to_string(call.rank)},
                  {"world", std::to_string(call.world)},
                  {"backend", call.backend},
                  {"parent", "1"},
                  {"index", std::to_string(process)},
                  {"local_world", std::to_string(call.local_world)}});
}

}  // namespace

TEST(RendezvousDetector, EndsOnlyWhatCanNeverMeet) {
  const struct {
    const char* story;
    std::vector<InitCall> calls;
    const char* proof;
  } cases[] = {
      {"outside the world", {{2, 2}}, "outside a world of 2"},
      {"claimed twice", {{1, 2}, {1, 2}}, "claimed twice"},
      {"two world sizes", {{0, 2}, {1, 3}}, "world size"},
      {"two backends", {{0, 2}, {1, 2, 1, "nccl"}}, "backend"},
      {"two ports", {{0, 2}, {1, 2, 2}}, "port"},
      {"one is late", {{0, 2}}, nullptr},
      {"the default backend beside a named one", {{0, 2}, {1, 2, 1, ""}}, nullptr},
      {"worlds of one", {{0, 1}, {0, 1}}, nullptr},
      {"two jobs on two ports", {{0, 2}, {0, 2, 2}}, nullptr},
      {"a launcher's four ranks make two worlds", {{0, 2, 1, "gloo", 4}, {1, 2, 2, "gloo", 4}}, nullptr},
  };
  for (const auto& c : cases) {
    Meeting meeting;
    for (std::size_t i = 0; i < c.calls.size(); ++i) call_init(meeting, static_cast<int>(i), c.calls[i]);
    meeting.run_for(c.proof == nullptr ? 25 : 1);
    ASSERT_EQ(meeting.findings.size(), c.proof == nullptr ? 0U : 1U) << c.story;
    if (c.proof == nullptr) continue;
    EXPECT_EQ(meeting.findings[0].kind, GPURUN_FINDING_PROOF) << c.story;
    EXPECT_NE(meeting.findings[0].summary.find(c.proof), std::string::npos) << c.story;
  }
}

TEST(RendezvousDetector, CallsThatFailedOrAreOverAreNotCompared) {
  Meeting meeting;
  call_init(meeting, 0, {5, 2});
  meeting.record("init_failed", 0, 5);
  call_init(meeting, 1, {0, 2});
  meeting.record("met", 1, 0);
  meeting.record("left", 1, 0);
  call_init(meeting, 2, {0, 3});
  meeting.run_for(20);
  EXPECT_TRUE(meeting.findings.empty());
}

TEST(RendezvousDetector, NotesAfterThirtySecondsAndEndsAtTheDeadlineOfRunningTime) {
  Meeting meeting(Meeting::Fields{{"policy.rendezvous-timeout", "600"}});
  call_init(meeting, 0, {0, 2});
  meeting.run_for(29);
  EXPECT_TRUE(meeting.findings.empty());
  meeting.now += 5000;
  meeting.run_for(560);
  ASSERT_EQ(meeting.findings.size(), 1U);
  EXPECT_EQ(std::tuple(meeting.findings[0].kind, meeting.findings[0].rank),
            std::tuple(GPURUN_FINDING_NOTICE, 1));
  EXPECT_EQ(meeting.findings[0].summary, "1 of 2 ranks have joined at 127.0.0.1:1 after 30s");
  meeting.run_for(20);
  ASSERT_EQ(meeting.findings.size(), 2U);
  EXPECT_EQ(meeting.findings[1].kind, GPURUN_FINDING_OVERDUE);
}

TEST(RendezvousDetector, FindsTheOneOddRankAmongTenThousand) {
  Meeting meeting;
  for (int rank = 0; rank < 10'000; ++rank)
    call_init(meeting, rank, {rank, rank == 777 ? 8 * 10'000 : 10'000});
  meeting.run_for(1);
  ASSERT_EQ(meeting.findings.size(), 1U);
  EXPECT_EQ(meeting.findings[0].rank, 777);
}

}  // namespace gpurun
