#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "cluster/coordinator.hpp"
#include "cluster/member.hpp"
#include "cluster/shared_corrections.hpp"
#include "cluster/verdict.hpp"
#include "launchers/launch.hpp"

namespace gpurun {
namespace {

using Kind = Message::Kind;

/// A coordinator with simulated time. Connection N is member N.
struct Coordination {
  explicit Coordination(int size)
      : coordinator({.size = size, .job = {{"master port", "29500"}}}, "its token", 60, 0,
                    {[this](int /*connection*/, const Message& message) { said.push_back(message); },
                     [this](const Message& message) { said.push_back(message); },
                     [this](const std::string& note) { notes.push_back(note); }}) {}

  void join(int member, Seconds now = 0) {
    hears(member,
          {.kind = Kind::hello, .member = member, .host = fmt::format("node{}", member), .text = "token"},
          now);
  }

  void hears(int connection, Message message, Seconds now = 0) {
    if (message.attempt == 0) message.attempt = 1;
    coordinator.on_message(connection, decode_message(encode(message)).value_or(Message()), now);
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
    Coordination job(2);
    for (const int member : {0, 1}) job.join(member);
    for (const int member : {0, 1}) job.report(member, {.cause = "memory.gpu-oom"});
    job.hears(1, {.kind = Kind::vote, .yes = true});
    if (one_is_lost) job.coordinator.on_lost(1, Coordinator::voting_time - 1);
    job.hears(0, {.kind = Kind::vote, .yes = true}, Coordinator::voting_time);
    EXPECT_EQ(job.count(Kind::go), one_is_lost ? 0 : 1);
    EXPECT_EQ(job.first(Kind::abort).text, one_is_lost ? "member 1 on node1 did not answer" : "");
  }
}

TEST(Coordinator, NamesTheCulpritEvenIfAVictimReportsFirst) {
  Coordination job(3);
  for (const int member : {0, 1, 2}) job.join(member);
  job.report(0, victim(0), 9);
  job.report(1, {.cause = "user.error", .role = Role::exception, .rank = 1}, 1);
  EXPECT_EQ(job.count(Kind::verdict), 0);
  job.report(2, {.cause = "memory.gpu-oom", .rank = 2}, 2);
  const Finding cause = job.first(Kind::verdict).cause.value_or(Finding());
  EXPECT_EQ(fmt::format("{} {}", cause.cause, cause.host), "memory.gpu-oom node2");
  EXPECT_EQ(cause.victims, RankSet{0});
  EXPECT_EQ(job.count(Kind::end), 1);
}

TEST(Coordinator, ALostChannelEndsNobody) {
  Coordination job(2);
  for (const int member : {0, 1}) job.join(member);
  job.coordinator.on_lost(1, 1);
  job.coordinator.on_time(1000);
  EXPECT_EQ(job.count(Kind::end), 0);
  EXPECT_EQ(job.notes, Strings{"lost contact with member 1 on node1; the job goes on"});
  EXPECT_EQ(job.coordinator.deadline(1000), std::nullopt);
}

TEST(Coordinator, WaitsForALateMemberButNotForEver) {
  Coordination job(2);
  job.join(0);
  job.report(0, {.cause = "rendezvous.port-in-use"});
  job.coordinator.on_time(Coordinator::joining_time - 1);
  EXPECT_EQ(job.count(Kind::verdict), 0);
  job.coordinator.on_time(Coordinator::joining_time);
  EXPECT_EQ(job.first(Kind::abort).text, "member 1 never joined");
}

TEST(Coordinator, RefusesWhoeverIsNotOfThisJob) {
  const Message strangers[] = {{.member = 2, .fields = {{"master port", "29501"}}},
                               {.member = 1, .text = "a second member 1"},
                               {.member = 3},
                               {.attempt = 2, .member = 2},
                               {.member = 2, .age = 99, .fields = {{"coordinator", "an earlier one"}}},
                               {.member = 2, .age = 1}};
  for (const Message& hello : strangers) {
    Coordination job(3);
    for (const int member : {0, 1}) job.join(member);
    if (hello.age > 0) job.coordinator.on_ranks_met(5);
    job.hears(9, hello, 10);
    job.hears(9, {.kind = Kind::failed}, 10);
    EXPECT_EQ(job.said.back().kind, Kind::refused) << encode(hello);
  }
}

TEST(Coordinator, NoOrderOfEventsGivesAGoWithoutEveryReportAndVote) {
  std::mt19937 random(6);
  int goes = 0;
  for (int run = 0; run < 400; ++run) {
    Coordination job(2);
    std::set<int> reported;
    std::set<int> agreed;
    for (int step = 0; step < 40 && job.count(Kind::go) == 0; ++step) {
      const int member = static_cast<int>(random() % 2);
      const auto event = random() % 32;
      if (event < 8) job.join(member, step / 10.0);
      if (event >= 8 && event < 16 && (reported.insert(member), true)) job.report(member, victim(member));
      if (event >= 16 && event < 29 && (agreed.insert(member), true))
        job.hears(member, {.kind = Kind::vote, .yes = true});
      if (event == 29) job.hears(member, {.kind = Kind::vote});
      if (event == 30) job.hears(member, {.kind = Kind::staying});
      if (event == 31) job.coordinator.on_lost(member, step / 10.0);
    }
    if (job.count(Kind::go) == 0) continue;
    ++goes;
    EXPECT_EQ(reported.size() + agreed.size(), 4U);
    EXPECT_EQ(job.count(Kind::abort), 0);
  }
  EXPECT_GT(goes, 20);
}

TEST(Coordinator, MembersMustAgreeOnTheChange) {
  Coordination job(2);
  for (const int member : {0, 1}) job.join(member);
  for (const int member : {0, 1}) job.report(member, victim(member));
  for (const int member : {0, 1})
    job.hears(member, {.kind = Kind::vote, .yes = true, .text = fmt::format("fix{}", member)});
  EXPECT_EQ(job.count(Kind::go), 0);
  EXPECT_TRUE(contains(job.first(Kind::abort).text, "different changes"));
}

TEST(Coordinator, AShareReachesTheCoordinatorsPluginAndItsOwnReachesAll) {
  Coordination job(3);
  job.coordinator.set_route("10.0.0.1", "lan0");
  for (const int member : {0, 1}) job.join(member);
  job.hears(1, {.kind = Kind::share, .text = "a.so", .fields = {{"member", "0"}, {"n", "1"}}});
  EXPECT_EQ(job.said.back().fields,
            (Fields{{"coordinator", "10.0.0.1"}, {"member", "1"}, {"members", "3"}, {"n", "1"}}));
  for (const char* n : {"2", "3"}) job.hears(0, {.kind = Kind::share, .text = "a.so", .fields = {{"n", n}}});
  job.said.clear();
  job.join(2);
  EXPECT_EQ(job.count(Kind::share), 1) << "a late member gets only the newest";
  EXPECT_EQ(job.first(Kind::share).fields.at("n"), "3");
}

TEST(Member, SaysItAllAgainAfterABrokenConnectionAndForgetsItAfterAGo) {
  std::vector<Message> sent;
  Member member({.size = 2}, {}, 0, [&](const Message& message) { sent.push_back(message); });
  const auto reconnect = [&](Seconds now) {
    sent.clear();
    member.on_disconnected();
    member.on_connected(now);
    member.hear({.kind = Kind::welcome, .member = 1, .text = "token"}, now);
    std::vector<Kind> kinds;
    std::ranges::transform(sent, std::back_inserter(kinds), &Message::kind);
    return kinds;
  };
  member.say({.kind = Kind::failed}, 1);
  member.say({.kind = Kind::failed}, 2);
  member.say({.kind = Kind::report, .age = 5}, 3);
  EXPECT_TRUE(sent.empty());
  EXPECT_EQ(reconnect(10), (std::vector{Kind::hello, Kind::failed, Kind::report}));
  EXPECT_EQ(sent.back().age, 12);
  member.hear({.kind = Kind::go, .attempt = 1}, 11);
  EXPECT_EQ(member.attempt(), 1) << "it has not voted";
  member.say({.kind = Kind::vote, .yes = true}, 12);
  member.hear({.kind = Kind::go, .attempt = 1}, 13);
  member.hear({.kind = Kind::end, .attempt = 1, .text = "member 0"}, 14);
  EXPECT_EQ(member.news.failed_member, "") << "that was the attempt before";
  EXPECT_EQ(reconnect(20), std::vector{Kind::hello});
  EXPECT_EQ(std::tuple(sent[0].attempt, sent[0].member, sent[0].fields["coordinator"]),
            std::tuple(2, 1, "token"));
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
  EXPECT_EQ(localised({"port", CorrectionClass::changes_results, "29500", "29501"}).at(0).risk,
            CorrectionClass::changes_results);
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
    EXPECT_EQ(
        found ? fmt::format("{} of {} at {}", found->index.value_or(-1), found->size, found->hosts[0]) : "",
        c.place)
        << c.command;
  }
  EXPECT_EQ(first_host_in("r[1-2]n[03,5],cpu1"), "r1n03");
}

}  // namespace
}  // namespace gpurun
