#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "cluster/coordinator.hpp"
#include "cluster/shared_corrections.hpp"
#include "cluster/verdict.hpp"
#include "launchers/launcher_flags.hpp"

namespace gpurun {
namespace {

using Kind = Message::Kind;

/// Member 0 with simulated time. Peer N is member N.
struct Hub {
  explicit Hub(int size)
      : coordinator({.size = size, .job = {{"master port", "29500"}}}, "hub", 60, 0,
                    {[this](int /*peer*/, const Message& message) { said.push_back(message); },
                     [this](const Message& message) { said.push_back(message); },
                     [this](const std::string& note) { notes.push_back(note); }}) {}

  void join(int member, Seconds now = 0) {
    hears(member, {.kind = Kind::hello, .member = member, .host = cat("node", member), .text = "token"}, now);
  }

  void hears(int peer, Message message, Seconds now = 0) {
    if (message.attempt == 0) message.attempt = 1;
    coordinator.on_message(peer, decode_message(encode(message)).value_or(Message()), now);
  }

  void report(int member, const Finding& cause, double age = 0) {
    hears(member, {.kind = Kind::report, .yes = true, .age = age, .cause = cause});
  }

  [[nodiscard]] long count(Kind kind) const { return std::ranges::count(said, kind, &Message::kind); }
  [[nodiscard]] Message first(Kind kind) const {
    return count(kind) == 0 ? Message() : *std::ranges::find(said, kind, &Message::kind);
  }

  std::vector<Message> said;
  Strings notes;
  Coordinator coordinator;
};

Finding victim(int rank) {
  return {.cause = "network.connection-lost", .role = Role::consequence, .rank = rank};
}

TEST(Coordinator, ALastVoteThatComesAtTheDeadlineCounts) {
  for (const bool one_is_lost : {false, true}) {
    Hub hub(2);
    for (const int member : {0, 1}) hub.join(member);
    for (const int member : {0, 1}) hub.report(member, {.cause = "memory.gpu-oom"});
    hub.hears(1, {.kind = Kind::vote, .yes = true});
    if (one_is_lost) hub.coordinator.on_lost(1, Coordinator::voting_time - 1);
    hub.hears(0, {.kind = Kind::vote, .yes = true}, Coordinator::voting_time);
    EXPECT_EQ(hub.count(Kind::go), one_is_lost ? 0 : 1);
    EXPECT_EQ(hub.first(Kind::abort).text, one_is_lost ? "member 1 on node1 did not answer" : "");
  }
}

TEST(Coordinator, NamesTheCulpritEvenIfAVictimReportsFirst) {
  Hub hub(3);
  for (const int member : {0, 1, 2}) hub.join(member);
  hub.report(0, victim(0), 9);
  hub.report(1, {.cause = "user.error", .role = Role::exception, .rank = 1}, 1);
  EXPECT_EQ(hub.count(Kind::verdict), 0);
  hub.report(2, {.cause = "memory.gpu-oom", .rank = 2}, 2);
  const Finding cause = hub.first(Kind::verdict).cause.value_or(Finding());
  EXPECT_EQ(cat(cause.cause, " ", cause.host), "memory.gpu-oom node2");
  EXPECT_EQ(cause.victims, std::set{0});
  EXPECT_EQ(hub.count(Kind::end), 1);
}

TEST(Coordinator, ALostChannelEndsNobody) {
  Hub hub(2);
  for (const int member : {0, 1}) hub.join(member);
  hub.coordinator.on_lost(1, 1);
  hub.coordinator.on_time(1000);
  EXPECT_EQ(hub.count(Kind::end), 0);
  EXPECT_EQ(hub.notes, Strings{"lost contact with member 1 on node1; the job goes on"});
  EXPECT_EQ(hub.coordinator.deadline(1000), std::nullopt);
}

TEST(Coordinator, WaitsForALateMemberButNotForEver) {
  Hub hub(2);
  hub.join(0);
  hub.report(0, {.cause = "rendezvous.port-in-use"});
  hub.coordinator.on_time(Coordinator::joining_time - 1);
  EXPECT_EQ(hub.count(Kind::verdict), 0);
  hub.coordinator.on_time(Coordinator::joining_time);
  EXPECT_EQ(hub.first(Kind::abort).text, "member 1 never joined");
}

TEST(Coordinator, RefusesWhoeverIsNotOfThisJob) {
  const Message strangers[] = {{.member = 2, .fields = {{"master port", "29501"}}},
                               {.member = 1, .text = "a second member 1"},
                               {.member = 3},
                               {.attempt = 2, .member = 2},
                               {.member = 2, .age = 99, .fields = {{"hub", "an earlier one"}}},
                               {.member = 2, .age = 1}};
  for (const Message& hello : strangers) {
    Hub hub(3);
    for (const int member : {0, 1}) hub.join(member);
    if (hello.age > 0) hub.coordinator.on_ranks_met(5);
    hub.hears(9, hello, 10);
    hub.hears(9, {.kind = Kind::failed}, 10);
    EXPECT_EQ(hub.said.back().kind, Kind::refused) << encode(hello);
  }
}

TEST(Coordinator, NoOrderOfEventsGivesAGoWithoutEveryReportAndVote) {
  std::mt19937 random(6);
  int goes = 0;
  for (int run = 0; run < 400; ++run) {
    Hub hub(2);
    std::set<int> reported;
    std::set<int> agreed;
    for (int step = 0; step < 40 && hub.count(Kind::go) == 0; ++step) {
      const int member = static_cast<int>(random() % 2);
      const auto event = random() % 32;
      if (event < 8) hub.join(member, step / 10.0);
      if (event >= 8 && event < 16 && (reported.insert(member), true)) hub.report(member, victim(member));
      if (event >= 16 && event < 29 && (agreed.insert(member), true))
        hub.hears(member, {.kind = Kind::vote, .yes = true});
      if (event == 29) hub.hears(member, {.kind = Kind::vote});
      if (event == 30) hub.hears(member, {.kind = Kind::staying});
      if (event == 31) hub.coordinator.on_lost(member, step / 10.0);
    }
    if (hub.count(Kind::go) == 0) continue;
    ++goes;
    EXPECT_EQ(reported.size() + agreed.size(), 4U);
    EXPECT_EQ(hub.count(Kind::abort), 0);
  }
  EXPECT_GT(goes, 20);
}

TEST(Coordinator, MembersMustAgreeOnTheChange) {
  Hub hub(2);
  for (const int member : {0, 1}) hub.join(member);
  for (const int member : {0, 1}) hub.report(member, victim(member));
  for (const int member : {0, 1})
    hub.hears(member, {.kind = Kind::vote, .yes = true, .text = cat("fix", member)});
  EXPECT_EQ(hub.count(Kind::go), 0);
  EXPECT_TRUE(contains(hub.first(Kind::abort).text, "different changes"));
}

TEST(UnsharedFile, IsProvedOnlyIfEveryRankWaitsAndTheCopiesDiffer) {
  const auto proves = [](const char* ranks, const char* copy, const char* world = "2") {
    const Fields first{{"file", "/tmp/f"}, {"world", world}, {"ranks", "0"}, {"copy", "a"}};
    const Fields second{{"file", "/tmp/f"}, {"world", world}, {"ranks", ranks}, {"copy", copy}};
    return prove_unshared_file({{0, first}, {1, second}}, "10.0.0.1").has_value();
  };
  EXPECT_TRUE(proves("1", "b"));
  EXPECT_FALSE(proves("1", "a"));
  EXPECT_FALSE(proves("0", "b"));
  EXPECT_FALSE(proves("1", "b", "3"));
}

TEST(SharedCorrections, TakeNoVariableAndNoUncheckedValueFromAnotherMember) {
  const JobSpec job{{"job"}};
  const auto localised = [&](const Correction& heard) {
    return localise_corrections({.host = "node1", .corrections = {heard}}, {.job = job, .interface = "lan0"});
  };
  const EnvironmentEdits preload{{"LD_PRELOAD", "x.so"}};
  for (const Correction& bad : std::vector<Correction>{{"port", {}, "29500", "1; reboot"},
                                                       {"backend", {}, "nccl", "$(x)"},
                                                       {"tcp-store", {}, "/f", "a b:1"},
                                                       {"rank-env", {}, "", "", preload}})
    EXPECT_TRUE(localised(bad).empty()) << bad.id;
  EXPECT_TRUE(localised({"port", {}, "29500", "29501", preload}).at(0).env.empty());
  EXPECT_TRUE(localised({"device-list", {}, "4", "0", preload}).at(0).env.empty());
  EXPECT_EQ(localised({"device-list", {}, "4", "0"}).at(0).host, "node1");
  EXPECT_EQ(localised({"interface", {}, "", "eth7"}).at(0).to, "lan0");
  EXPECT_EQ(localised({"tcp-store", CorrectionClass::neutral, "/f", "a:1"}).at(0).risk,
            CorrectionClass::slower);
}

TEST(Membership, ComesFromSlurmOrTheLaunchersFlags) {
  const Fields step{
      {"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_PROCID", "3"}, {"SLURM_STEP_NODELIST", "gpu[07-10]"}};
  const struct {
    const char* command;
    Fields env;
    const char* place;
  } cases[] = {
      {"python train.py", {}, ""},
      {"python train.py", step, "3 of 4 at gpu07"},
      {"torchrun --standalone train.py", step, ""},
      {"torchrun --nnodes 4 --rdzv-backend c10d --rdzv-endpoint x:1 train.py", step, "3 of 4 at gpu07"},
      {"torchrun --nnodes 2 --node_rank 1 --master_addr a train.py", step, "1 of 2 at a"},
      {"torchrun --nnodes=2 --rdzv_backend=c10d --rdzv_endpoint=[::1]:1 train.py", {}, "-1 of 2 at ::1"},
      {"accelerate launch --num_machines 2 --machine_rank 1 --main_process_ip a train.py", {}, "1 of 2 at a"},
      {"torchrun --nnodes 2 --node-rank 2 train.py", {}, ""},
  };
  for (const auto& c : cases) {
    const JobSpec job{split(c.command, ' '), c.env};
    const auto found = find_membership({}, job, describe_launch(job));
    EXPECT_EQ(found ? cat(found->index.value_or(-1), " of ", found->size, " at ", found->hosts[0]) : "",
              c.place)
        << c.command;
  }
  EXPECT_EQ(first_host_in("r[1-2]n[03,5],cpu1"), "r1n03");
}

}  // namespace
}  // namespace gpurun
