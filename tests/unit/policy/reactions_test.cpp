#include "policy/reactions.hpp"

#include <gtest/gtest.h>

#include <csignal>

#include "policies.hpp"
#include "scripted_job.hpp"

namespace gpurun {

TEST(CallsForKill, NeedsProofADeadlineOrTheUsersRule) {
  const Finding text{.cause = "hardware.gpu", .evidence = {{"stderr", 1, "ECC"}}};
  EXPECT_FALSE(calls_for_kill(policy_with({}), text));
  EXPECT_FALSE(calls_for_kill(policy_with({"policy=resilient"}), text));
  EXPECT_FALSE(calls_for_kill(policy_with({}), {.cause = "hang.collective", .urgency = Urgency::notice}));
  EXPECT_TRUE(calls_for_kill(policy_with({}, "{cause: hardware.*, action: kill}"), text));
  EXPECT_TRUE(calls_for_kill(policy_with({}), {.cause = "rendezvous.bad-rank", .urgency = Urgency::proof}));
  EXPECT_FALSE(calls_for_kill(policy_with({}, "{cause: '*', action: annotate}"),
                              {.cause = "rendezvous.bad-rank", .urgency = Urgency::proof}));
}

TEST(Reactions, AProofEndsOnlyItsRanksUnlessTheyAreTheWholeJob) {
  const Finding proof{
      .cause = "rendezvous.bad-rank", .urgency = Urgency::proof, .pids = {ScriptedJob::pid_of(0)}};
  ScriptedJob sweep("sh sweep.sh", true);
  sweep.starts(0, 2, 1, 50).starts(1, 1, 1, 60);
  const Kill kill = std::get<Kill>(react_to_finding(policy_with({}), sweep.state, proof));
  EXPECT_EQ(std::tuple(kill.ranks, kill.launchers, kill.grace), std::tuple(std::set{100}, std::set{50}, 1));

  const JobState plain = ScriptedJob("torchrun train.py").starts(0, 2).state;
  EXPECT_TRUE(std::get<Kill>(react_to_finding(policy_with({}), plain, proof)).ranks.empty());
  EXPECT_EQ(std::get<Kill>(react_to_finding(policy_with({"grace=9"}), plain, proof)).grace, 9);
  EXPECT_TRUE(std::get<Annotate>(react_to_finding(policy_with({"observe"}), plain, proof)).would_kill);
}

TEST(Reactions, AJobThatIsBeingStoppedIsLeftAloneButADeadlineOutlastsAHangup) {
  const Finding overdue{.cause = "hang.collective", .urgency = Urgency::overdue};
  const auto kills_after = [&](int signal) {
    return std::holds_alternative<Kill>(
        react_to_finding(policy_with({}), ScriptedJob().at(1, seen::Stop{signal}).state, overdue));
  };
  EXPECT_FALSE(kills_after(SIGTERM));
  EXPECT_TRUE(kills_after(SIGHUP));
}

TEST(Reactions, AnotherMembersFailureEndsOnlyRanksThatNeedIt) {
  const auto reaction = [](int world, Seconds time, bool have_left = false, const Strings& flags = {}) {
    ScriptedJob job;
    job.at(0, seen::Joined{2}).starts(0, world).rank(0, 2, seen::Milestone::met);
    if (have_left) job.rank(0, 3, seen::Milestone::left);
    const Command command =
        react_to_members(policy_with(flags), job.at(10, seen::MemberFailed()).at(time).state);
    return std::string(std::holds_alternative<Kill>(command)   ? "kill"
                       : std::holds_alternative<Stay>(command) ? "stay"
                                                               : "wait");
  };
  EXPECT_EQ(reaction(2, 11), "wait") << "they may yet fail by themselves";
  EXPECT_EQ(reaction(2, 12), "kill");
  EXPECT_EQ(reaction(2, 12, true), "stay") << "they may be saving the model";
  EXPECT_EQ(reaction(2, 12, false, {"observe"}), "stay");
  EXPECT_EQ(reaction(1, 12), "wait");
  EXPECT_EQ(reaction(1, 30), "stay") << "the tasks are independent";
}

}  // namespace gpurun
