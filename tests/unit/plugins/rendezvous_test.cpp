#include <gtest/gtest.h>
#include <netinet/in.h>

#include <gpurun/text.hpp>

#include "base/descriptor.hpp"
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
  int parent = 1;
  const char* timeout = "";
};

void call_init(Meeting& meeting, int process, const InitCall& call) {
  meeting.record("init", process, call.rank,
                 {{"method", "env"},
                  {"address", "127.0.0.1"},
                  {"port", std::to_string(call.port)},
                  {"rank", std::to_string(call.rank)},
                  {"world", std::to_string(call.world)},
                  {"backend", call.backend},
                  {"parent", std::to_string(Meeting::first_pid + call.parent)},
                  {"timeout", call.timeout},
                  {"index", std::to_string(process)},
                  {"local_world", std::to_string(call.local_world)}});
}

}  // namespace

TEST(UnsharedFile, IsProvedOnlyIfEveryRankWaitsAndTheCopiesDiffer) {
  const auto proofs = [](const char* ranks, const char* copy, const char* world = "2") {
    Meeting job;
    job.record("init", 0, 0, {{"method", "file"}, {"file", "/no/such/f"}, {"rank", "0"}, {"world", world}});
    const auto hear = [&](const char* member, const char* its_ranks, const char* its_copy) {
      job.record("shared", -1, -1,
                 {{"topic", "store-file"},
                  {"member", member},
                  {"members", "2"},
                  {"coordinator", "10.0.0.1"},
                  {"file", "/no/such/f"},
                  {"world", world},
                  {"ranks", its_ranks},
                  {"copy", its_copy}});
    };
    hear("0", "0", "a");
    hear("1", ranks, copy);
    if (!job.shared.empty()) job.record("shared", -1, -1, job.shared);
    return job.findings;
  };
  const plugin::Finding proof = proofs("1", "b").at(0);
  EXPECT_EQ(proof.kind, GPURUN_FINDING_PROOF);
  EXPECT_EQ(proof.evidence.size(), 2U);
  EXPECT_TRUE(proof.corrections.at(0).to.starts_with("10.0.0.1:"));
  EXPECT_TRUE(proofs("1", "a").empty());
  EXPECT_TRUE(proofs("0", "b").empty());
  EXPECT_TRUE(proofs("1", "b", "3").empty());
}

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

TEST(RendezvousDetector, EachProofNamesOnlyItsOwnGroup) {
  Meeting meeting;
  call_init(meeting, 0, {1, 2});
  call_init(meeting, 1, {2, 2});
  call_init(meeting, 2, {0, 2, 2});
  meeting.run_for(5);
  call_init(meeting, 3, {4, 4, 3});
  meeting.run_for(5);
  ASSERT_EQ(meeting.findings.size(), 2U);
  EXPECT_EQ(meeting.findings[0].pids, (std::vector{Meeting::first_pid, Meeting::first_pid + 1}));
  EXPECT_EQ(meeting.findings[1].pids, std::vector{Meeting::first_pid + 3});
}

TEST(RendezvousDetector, TwoTorchrunsAreComparedOnlyAsNodesOfOneJob) {
  for (const char* nodes : {"1", "2"}) {
    Meeting meeting;
    for (const int launcher : {10, 11}) {
      meeting.record("launch", launcher, -1,
                     {{"endpoint", "node0:1"}, {"nodes", nodes}, {"max_nodes", nodes}});
      call_init(meeting, launcher - 10, {.rank = 1, .world = 2, .parent = launcher});
    }
    meeting.run_for(2);
    EXPECT_EQ(meeting.findings.size(), nodes[0] == '1' ? 0U : 1U);
  }
}

TEST(RendezvousDetector, AShortTimeoutOfTheScriptsOwnRunsOutFirst) {
  Meeting overrun;
  call_init(overrun, 0, {.rank = 2, .world = 2, .timeout = "3"});
  overrun.run_for(10);
  EXPECT_TRUE(overrun.findings.empty());
  overrun.run_for(15);
  EXPECT_EQ(overrun.findings.at(0).kind, GPURUN_FINDING_PROOF);

  Meeting failed;
  for (const int process : {0, 1}) call_init(failed, process, {.rank = 1, .world = 2, .timeout = "3"});
  failed.run_for(3);
  failed.record("init_failed", 0, 1, {{"error", "DistStoreError: wait timeout"}});
  failed.cause("DistStoreError: wait timeout", {{"cause", "rendezvous.timeout"}});
  EXPECT_EQ(failed.findings.at(0).summary, "rank 1 is claimed twice");
}

TEST(RendezvousDetector, AStrangerOnThePortIsProofOnlyIfItNeverAccepts) {
  for (const auto& [accepts, is_host, proofs] :
       {std::tuple{false, "", 1U}, {true, "", 0U}, {false, "0", 0U}}) {
    const Descriptor listener(socket(AF_INET, SOCK_STREAM, 0));
    const Descriptor client(socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    ASSERT_TRUE(bind(listener.get(), generic, size) == 0 && listen(listener.get(), 1) == 0 &&
                getsockname(listener.get(), generic, &size) == 0 &&
                connect(client.get(), generic, size) == 0);
    const Descriptor accepted(accepts ? accept(listener.get(), nullptr, nullptr) : -1);
    Meeting meeting;
    meeting.record("launch", 0, -1,
                   {{"backend", "c10d"},
                    {"nodes", "1"},
                    {"is_host", is_host},
                    {"endpoint", "127.0.0.1:" + std::to_string(ntohs(address.sin_port))}});
    meeting.run_for(20);
    EXPECT_EQ(meeting.findings.size(), proofs) << accepts << is_host;
  }
}

TEST(RendezvousDetector, AStopNamesTheRankThatNeverCame) {
  for (const auto& [waited, cause] : {std::pair{1, "scheduler.stopped"}, {5, "rendezvous.timeout"}}) {
    Meeting meeting;
    call_init(meeting, 0, {0, 2});
    meeting.run_for(waited);
    meeting.record("init_failed", 0, 0, {{"error", "KeyboardInterrupt: "}});
    meeting.stop();
    const plugin::Finding last = meeting.last_words();
    EXPECT_EQ(std::tuple(last.cause, last.rank), std::tuple(cause, waited == 1 ? -1 : 1));
  }
}

TEST(RendezvousDetector, TheLocalRankIsRespelledOnlyToAFlagInTheUsage) {
  Meeting meeting;
  const Meeting::Fields cause{{"cause", "rendezvous.missing-env"}, {"flag", "--local-rank"}};
  meeting.cause("error: unrecognized arguments: --local-rank=0", cause);
  EXPECT_TRUE(meeting.findings.empty());
  meeting.line({{"flag", "--local_rank"}});
  meeting.cause("error: unrecognized arguments: --local-rank=0", cause);
  const plugin::Correction& correction = meeting.findings.at(0).corrections.at(0);
  EXPECT_EQ(std::tuple(correction.risk, correction.to), std::tuple(GPURUN_CLASS_NEUTRAL, "--local_rank"));
}

TEST(Copies, ALauncherAndItsRanksRunTheSameScript) {
  const std::pair<const char*, const char*> cases[] = {
      {"/env/python3.12 /env/torchrun --master-port 1 train.py --lr 1", "train.py --lr 1"},
      {"python -u -W ignore train.py --local-rank=1 --lr 1", "train.py --lr 1"},
      {"python -m torch.distributed.run --nnodes=1 -m lab.train x", "lab.train x"},
      {"python -um lab.train x", "lab.train x"},
      {"python hold.py 29500 torchrun train.py", "hold.py 29500 torchrun train.py"},
      {"python -c pass train.py", ""},
      {"python - train.py", ""},
      {"timeout 5 python train.py", ""}};
  for (const auto& [command, work] : cases)
    EXPECT_EQ(plugin::joined(rendezvous::script_and_arguments(plugin::split_at(command, ' ')), " "), work);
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
