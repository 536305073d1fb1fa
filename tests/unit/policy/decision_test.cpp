#include "policy/decision.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "model/causes.hpp"
#include "policies.hpp"

namespace gpurun {
namespace {

Policy as_users(Policy policy) {
  policy.entries[0].is_users = true;
  return policy;
}

Finding correctable(const std::string& cause, CorrectionClass risk, const std::string& id = "fix") {
  return {.cause = cause, .corrections = {{.id = id, .risk = risk, .to = "1", .env = {{id, "1"}}}}};
}

}  // namespace

TEST(Decide, FollowsWhenGpurunMayAct) {
  const Finding neutral = correctable("rendezvous.libuv", CorrectionClass::neutral);
  const Finding slower = correctable("compile.unsupported", CorrectionClass::slower);
  const Finding passing{.cause = "network.connection-lost"};
  const FailedAttempt trained{.why_not_startup = "training had begun"};
  const FailedAttempt changed{.changed = "the job removed out.bak"};
  const Finding bug{.cause = "user.error"};
  const std::string retry_bug = "{cause: user.error, action: retry}";
  const std::string retry_all = "{cause: '*', action: retry}";
  const struct {
    const char* story;
    Policy policy;
    Finding cause;
    FailedAttempt attempt;
    bool retry;
  } cases[] = {
      {"neutral, at start-up", policy_with({}), neutral, {}, true},
      {"neutral, after training began", policy_with({}), neutral, trained, false},
      {"neutral, restartable", policy_with({"restartable"}), neutral, trained, true},
      {"slower, unasked", policy_with({"restartable"}), slower, {}, false},
      {"slower, by class", policy_with({"allow=slower"}), slower, {}, true},
      {"slower, by id", policy_with({"allow=fix"}), slower, {}, true},
      {"slower, another class", policy_with({"allow=changes-results"}), slower, {}, false},
      {"may pass, at start-up", policy_with({}), passing, {}, false},
      {"may pass, restartable", policy_with({"policy=resilient"}), passing, trained, true},
      {"lasting, restartable", policy_with({"restartable"}), {.cause = "arch.mismatch"}, trained, false},
      {"an entry, at start-up", policy_with({}, retry_all), passing, {}, true},
      {"an entry, after training began", policy_with({}, retry_all), passing, trained, false},
      {"an entry that only annotates", policy_with({}, "{cause: '*', action: annotate}"), neutral, {}, false},
      {"the user's bug", policy_with({"restartable"}, retry_all), {.cause = "user.error"}, {}, false},
      {"the scheduler's stop",
       policy_with({"restartable"}, retry_all),
       {.cause = "scheduler.stopped"},
       {},
       false},
      {"a signal from outside", policy_with({}), neutral, {.stopped_from_outside = true}, false},
      {"processes left", policy_with({}), neutral, {.wholly_gone = false}, false},
      {"input consumed", policy_with({}), neutral, {.drained = "a pipe"}, false},
      {"input consumed, with consent", policy_with({"restartable"}), neutral, {.drained = "a pipe"}, false},
      {"retried inside", policy_with({"restartable"}), neutral, {.was_retried_inside = true}, false},
      {"changed, unasked", policy_with({}), neutral, changed, false},
      {"changed, rerun allowed", policy_with({"allow=rerun"}), neutral, changed, true},
      {"changed, restartable", policy_with({"restartable"}), neutral, changed, true},
      {"changed, the site's entry", policy_with({}, retry_all), neutral, changed, false},
      {"changed, the user's entry", as_users(policy_with({}, retry_all)), neutral, changed, true},
      {"changed, the user's entry that repairs", as_users(policy_with({}, "{cause: '*'}")), neutral, changed,
       false},
      {"trained, rerun allowed", policy_with({"allow=rerun"}), neutral, trained, false},
      {"the user's bug, by a pattern",
       as_users(policy_with({}, "{cause: 'user.*', action: retry}")),
       bug,
       {},
       false},
      {"the user's bug, by name", as_users(policy_with({}, retry_bug)), bug, changed, true},
      {"the user's bug, named by the site", policy_with({}, retry_bug), bug, {}, false},
      {"other nodes would not follow",
       policy_with({}),
       neutral,
       {.why_others_stay = "they are elsewhere"},
       false},
      {"a requeue outside Slurm", policy_with({}, "{cause: '*', action: requeue}"), passing, {}, false},
  };
  for (const auto& c : cases)
    EXPECT_EQ(decide(c.policy, {{"job"}}, c.cause, c.attempt, {}).retry, c.retry) << c.story;
}

TEST(Decide, HoldingBackKeepsTheCorrectionAndOffersOnlyAFlagThatWouldHelp) {
  const Finding cause = correctable("rendezvous.libuv", CorrectionClass::neutral);
  const Decision held = decide(policy_with({}), {{"job"}}, cause, {.changed = "the job removed a"}, {});
  EXPECT_EQ(held.reason, "the job removed a");
  EXPECT_EQ(held.next.variable("fix"), "1");
  EXPECT_TRUE(contains(join(held.offers, " "), "--allow rerun"));
  const Decision drained =
      decide(policy_with({}), {{"job"}}, cause, {.changed = "a", .drained = "a pipe"}, {});
  EXPECT_EQ(drained.reason, "a pipe");
  EXPECT_TRUE(drained.offers.empty());
  const Decision slower =
      decide(policy_with({}), {{"job"}}, correctable("nccl.transport", CorrectionClass::slower),
             {.changed = "a"}, {});
  EXPECT_TRUE(contains(join(slower.offers, " "), "--allow rerun --allow slower"));
}

TEST(Decide, BackoffDoublesAndTimesAreCounted) {
  const Policy policy =
      policy_with({"max-attempts=9"}, "{cause: unknown, action: retry, times: 3, backoff: 30s}");
  EXPECT_EQ(decide(policy, {{"job"}}, {.cause = "unknown"}, {}, {.granted = {{0, 2}}}).backoff, 120);
  EXPECT_FALSE(decide(policy, {{"job"}}, {.cause = "unknown"}, {}, {.granted = {{0, 3}}}).retry);
}

TEST(Decide, NoRunExceedsItsBudgetRepeatsACorrectionOrAppliesAForbiddenOne) {
  std::mt19937 random(3);
  const Strings causes = known_cause_ids();
  const Policy policies[] = {policy_with({}), policy_with({"allow=slower", "restartable", "max-attempts=6"}),
                             policy_with({}, "{cause: '*', action: retry}")};
  for (int run = 0; run < 600; ++run) {
    const Policy& policy = policies[run % 3];
    JobSpec job{{"job"}};
    for (int number = 1;; ++number) {
      ASSERT_LE(number, policy.max_attempts);
      const Finding cause =
          correctable(causes[random() % causes.size()], static_cast<CorrectionClass>(random() % 3),
                      fmt::format("fix{}", random() % 3));
      const Decision decision = decide(
          policy, job, cause, {.why_not_startup = random() % 4 == 0 ? "trained" : ""}, {.attempts = number});
      if (!decision.retry) break;
      job = decision.next;
      for (const auto& correction : job.corrections) {
        EXPECT_TRUE(policy.permits(correction));
        EXPECT_EQ(std::ranges::count(job.corrections, correction.id, &Correction::id), 1);
      }
    }
  }
}

TEST(Budget, CountsEveryStartAndRefillsAfterHealthyRunning) {
  const Policy policy = policy_with({"restartable", "hang-timeout=2h"});
  const auto spent_after = [&](const Finding& cause, Seconds seconds, int restarts) {
    Budget budget{.attempts = 2, .other_starts = 1};
    charge(budget, policy, {.seconds = seconds, .diagnosis = {cause}}, restarts);
    return budget.attempts + budget.other_starts;
  };
  const Finding lost{.cause = "network.connection-lost"};
  EXPECT_EQ(spent_after(lost, 60, 3), 7);
  EXPECT_EQ(spent_after(lost, 4000, 0), 1);
  EXPECT_EQ(spent_after(lost, 4000, 3), 7);
  EXPECT_EQ(spent_after({.cause = "rendezvous.timeout"}, 4000, 0), 4);
  EXPECT_EQ(spent_after({.cause = "hang.collective", .urgency = Urgency::overdue}, 7300, 0), 4);

  const Budget restarted{.attempts = 1, .other_starts = 5};
  EXPECT_FALSE(decide(policy, {{"job"}}, lost, {}, restarted).retry);
  const Finding curable = correctable("memory.gpu-oom", CorrectionClass::neutral, "fix");
  EXPECT_TRUE(decide(policy, {{"job"}}, curable, {}, restarted).retry);
  EXPECT_FALSE(decide(policy, {{"job"}}, curable, {}, {.attempts = 3}).retry);
}

TEST(Decide, OneHostsGpusNeverDecideTheListOfAll) {
  const auto retries = [](const char* id, bool may_span_hosts) {
    const Finding cause{.cause = "devices.bad-list",
                        .corrections = {{.id = id, .to = "0", .env = {{"CUDA_VISIBLE_DEVICES", "0"}}}}};
    return decide(policy_with({}), {{"job"}}, cause, {.may_span_hosts = may_span_hosts}, {}).retry;
  };
  EXPECT_TRUE(retries("other-gpus", false));
  EXPECT_FALSE(retries("other-gpus", true));
  EXPECT_TRUE(retries("device-list", true));
}

}  // namespace gpurun
