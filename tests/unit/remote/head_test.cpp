#include "remote/head.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <gpurun/plugin.hpp>

#include "diagnosis/diagnose.hpp"
#include "diagnosis/other_hosts.hpp"
#include "policies.hpp"
#include "policy/reactions.hpp"

namespace gpurun {
namespace {

/// In front of srun. Host N is on connection N, and has rank N with the pid 7.
struct HeadOfHosts {
  explicit HeadOfHosts(int world, int heard) {
    for (int host = 0; host < heard; ++host) {
      connect(host, host);
      introduce(host, host, world);
    }
  }

  void connect(int connection, int host, const std::string& token = "ours") {
    const std::string name = fmt::format("node{}", host);
    head.on_line(connection,
                 pack({{.text = "watcher", .host = name, .fields = {{"token", token}, {"id", name}}}})[0]);
  }

  void introduce(int connection, int host, int world) {
    say(connection, host, "hello",
        {{"torch", "1"},
         {"node", fmt::format("node{}", host)},
         {"step_hosts", fmt::format("node[0-{}]", world - 1)}});
    say(connection, host, "init", {{"world", fmt::to_string(world)}});
    say(connection, host, "met");
  }

  void say(int connection, int host, const std::string& kind, Fields fields = {}) {
    head.on_line(connection, pack({{EventKind::process, 0, kind, -1, host, 7, fmt::format("node{}", host),
                                    std::move(fields)}})[0]);
  }

  /// Only host 0 keeps beating.
  void pass(int beats) {
    for (int beat = 0; beat < beats; ++beat) {
      head.on_line(0, pack({{.text = "beat"}})[0]);
      head.on_beat();
    }
  }

  [[nodiscard]] Finding cause_of(Finding finding) const {
    finding.order = 1;
    return diagnose(state, {.wait_status = W_EXITCODE(1, 0)}, {finding}, {}).cause.value_or(Finding());
  }

  JobState state{.spec = {{"srun", "python", "train.py"}}, .host = "login"};
  std::map<int, Strings> orders;
  std::set<int> dropped;
  Head head{
      "ours",
      {.send = [this](int connection, const std::string& order) { orders[connection].push_back(order); },
       .drop = [this](int connection) { dropped.insert(connection); },
       .observe =
           [this](Observation seen) {
             seen.time = state.now + 1;
             state.apply(seen);
           },
       .report = [](const Finding& /*finding*/) {}}};
};

}  // namespace

TEST(HeadAddress, ReadsWhatItSpells) {
  const HeadAddress address{"abc", "", "login", {"61000", "61001"}, "/opt/my tools/gpurun", "/home/a:b/key"};
  EXPECT_EQ(HeadAddress::read(address.spelled()).value_or(HeadAddress()).spelled(), address.spelled());
  EXPECT_FALSE(HeadAddress::read("abc::login"));
}

TEST(Pack, SplitsALongBatchAndLeavesOutOnlyWhatFitsNoLine) {
  std::vector<Event> records(6, {.text = "a\tb\n", .fields = {{"text", std::string(100'000, 'x')}}});
  records[2].fields["text"].resize(300'000, 'x');
  std::size_t arrived = 0;
  for (const auto& line : pack(records)) {
    EXPECT_LT(line.size(), 256U << 10U);
    for (const Event& record : unpack(line)) arrived += record.text == "a\tb\n" ? 1 : 0;
  }
  EXPECT_EQ(arrived, 5U);
}

TEST(Head, TellsEqualPidsApartAndSendsOrdersToTheRightHost) {
  HeadOfHosts job(2, 2);
  const pid_t number = job.state.processes.at({"node1", 7}).number;
  EXPECT_TRUE(plugin::is_remote(number));
  job.head.tell_about("dump", {number});
  EXPECT_EQ(job.orders[0], Strings{"welcome"});
  EXPECT_EQ(job.orders[1], (Strings{"welcome", "dump 7"}));
  const Finding cause =
      job.cause_of({.cause = "user.error", .host = "node1.cluster", .pid = 7, .fatal = true});
  EXPECT_EQ(cause.rank, 1);
}

TEST(Head, DropsAnotherJobsWatcherAndNoise) {
  HeadOfHosts job(2, 0);
  job.connect(1, 1, "theirs");
  job.head.on_line(2, "[1,");
  EXPECT_EQ(job.dropped, (std::set{1, 2}));
  EXPECT_FALSE(job.head.has_watchers());
}

TEST(Head, AWatcherThatHangsUpIsNotLostAndMayComeBack) {
  HeadOfHosts job(2, 2);
  job.head.on_hangup(1);
  job.pass(100);
  EXPECT_FALSE(find_lost_host(job.state));
  EXPECT_EQ(job.cause_of({.cause = "unknown", .role = Role::outcome}).cause, "unknown");
  job.connect(5, 1);
  job.introduce(5, 1, 2);
  job.connect(6, 1);
  job.introduce(6, 1, 2);
  EXPECT_EQ(job.dropped, std::set{5});
  EXPECT_EQ(job.state.hosts_with_ranks(), (std::set<std::string>{"node0", "node1"}));
}

TEST(LostHost, TakesThePlaceOfWhatFollowsFromItButNotOfARanksOwnError) {
  HeadOfHosts job(2, 2);
  job.pass(Head::patience - 1);
  EXPECT_FALSE(find_lost_host(job.state));
  job.pass(1);
  const Finding hang = job.cause_of({.cause = "hang.collective", .fatal = true});
  EXPECT_EQ(std::pair(hang.cause, hang.host), (std::pair<std::string, std::string>("node.lost", "node1")));
  EXPECT_EQ(job.cause_of({.cause = "memory.gpu-oom", .fatal = true}).cause, "memory.gpu-oom");
  EXPECT_EQ(job.cause_of({.cause = "scheduler.stopped", .role = Role::stop, .fatal = true}).cause,
            "scheduler.stopped");
  job.say(1, 1, "training");
  EXPECT_FALSE(find_lost_host(job.state));
}

TEST(LostHost, StaysLostWhenItsConnectionTimesOutUntilAWatcherComesFromThere) {
  HeadOfHosts job(2, 2);
  job.head.on_timeout(1);
  job.pass(1000);
  EXPECT_EQ(find_lost_host(job.state).value_or(Finding()).host, "node1");
  job.connect(2, 1);
  EXPECT_FALSE(find_lost_host(job.state));
  EXPECT_EQ(job.state.processes.at({"node1", 7}).rank, 1);
}

TEST(LostHost, IsKnownFromSlurmsWordAloneWhenSlurmStopsTheJob) {
  HeadOfHosts job(2, 1);
  job.state.apply({.what = seen::Stop{SIGTERM}, .time = 100});
  EXPECT_EQ(job.cause_of({.cause = "node.lost", .role = Role::stop, .time = 100}).cause, "node.lost");
}

TEST(LostHost, EndsTheJobOnlyOnceTheOtherRanksHaveFailed) {
  const auto kills = [](const std::string& last_word) {
    HeadOfHosts job(2, 2);
    job.pass(10'000);
    if (!last_word.empty()) job.say(0, 0, last_word);
    if (!last_word.empty()) job.say(0, 0, "gone");
    return std::holds_alternative<Kill>(
        react_to_silence(policy_with({}, "{cause: '*', action: kill}"), job.state));
  };
  EXPECT_FALSE(kills(""));
  EXPECT_FALSE(kills("exit"));
  EXPECT_TRUE(kills("exception"));
}

TEST(VanishedRank, IsTheCauseOnlyIfItWasTheFirstOfTheWholeWorldToEnd) {
  const auto blamed = [](int world, bool another_exits_first) {
    HeadOfHosts job(world, 2);
    if (another_exits_first) job.say(0, 0, "exit");
    job.say(another_exits_first ? 0 : 1, another_exits_first ? 0 : 1, "gone");
    job.say(another_exits_first ? 1 : 0, another_exits_first ? 1 : 0, "gone");
    return job.cause_of({.cause = "unknown", .role = Role::outcome}).rank;
  };
  EXPECT_EQ(blamed(2, false), 1);
  EXPECT_EQ(blamed(2, true), std::nullopt);
  EXPECT_EQ(blamed(3, false), std::nullopt);
}

TEST(VanishedRank, IsTheCauseOfAConnectionThatAnotherLost) {
  HeadOfHosts job(2, 2);
  job.say(1, 1, "gone");
  job.say(0, 0, "gone");
  const Finding lost{.cause = "network.connection-lost",
                     .role = Role::consequence,
                     .rank = 0,
                     .fatal = true,
                     .time = job.state.now};
  const Finding cause = job.cause_of(lost);
  EXPECT_EQ(std::tuple(cause.cause, cause.rank, cause.host), std::tuple("process.crashed", 1, "node1"));
}

TEST(UnseenPart, NamesTheRanksAndHostsThatWereNeverHeard) {
  EXPECT_EQ(unseen_part(HeadOfHosts(2, 2).state, true), "");
  EXPECT_EQ(unseen_part(HeadOfHosts(4, 2).state, false), "ranks 2 and 3 on node2 and node3");
  EXPECT_EQ(unseen_part(HeadOfHosts(2, 0).state, true), "the job's other hosts");
  EXPECT_EQ(unseen_part(HeadOfHosts(2, 0).state, false), "");
}

}  // namespace gpurun
