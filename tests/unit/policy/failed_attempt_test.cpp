#include "policy/failed_attempt.hpp"

#include <gtest/gtest.h>

#include "policies.hpp"
#include "scripted_job.hpp"

namespace gpurun {

TEST(Startup, EndsWithTrainingOrAfterThreeMinutes) {
  const auto imports_torch = [](Seconds time = 1) {
    return ScriptedJob("sh run.sh").rank(0, time, seen::Hello{.uses_torch = true});
  };
  const auto meets_at = [](Seconds time) {
    return ScriptedJob().starts(0, 1).rank(0, time, seen::Milestone::met);
  };
  const struct {
    const char* story;
    ScriptedJob job;
    const char* cause;
    Seconds time;
    bool shown;
    Seconds ran_on = 0;
  } cases[] = {
      {"no agent, a rendezvous error", ScriptedJob(), "rendezvous.timeout", 1800, true},
      {"no agent, no GPU at once", ScriptedJob(), "devices.bad-list", 1, true},
      {"no agent, no GPU later on", ScriptedJob(), "devices.busy", 200, false},
      {"no agent, a rendezvous error long before the end", ScriptedJob(), "rendezvous.port-in-use", 1, false,
       7200},
      {"soon after the ranks met", meets_at(900), "memory.gpu-oom", 1000, true},
      {"long after the ranks met", meets_at(5), "rendezvous.timeout", 1000, false},
      {"NCCL's first collective, after a long load",
       ScriptedJob().starts(0, 2).rank(0, 5, seen::Milestone::met_lazily), "nccl.transport", 1000, true},
      {"long after NCCL connected",
       ScriptedJob()
           .starts(0, 2)
           .rank(0, 5, seen::Milestone::met_lazily)
           .rank(0, 9, seen::Milestone::connected),
       "nccl.transport", 1000, false},
      {"after a backward pass", imports_torch().rank(0, 1, seen::Milestone::training),
       "rendezvous.port-in-use", 2, false},
      {"an hour of inference", imports_torch(), "memory.gpu-oom", 3600, false},
      {"after a long stage", imports_torch().rank(1, 3590, seen::Hello()), "memory.gpu-oom", 3600, true},
  };
  for (const auto& c : cases) {
    const Diagnosis diagnosis{Finding{.cause = c.cause, .time = c.time}};
    EXPECT_EQ(
        assess(policy_with({}), c.job.state, {.time = c.time + c.ran_on}, diagnosis).why_not_startup.empty(),
        c.shown)
        << c.story;
  }
}

TEST(Assess, OnlyWhatIsShownToHaveChangedNothingMayRunAgain) {
  const Changes none{.is_watched = true};
  const struct {
    const char* command;
    Changes changes;
    const char* cause;
    bool is_unchanged;
  } cases[] = {
      {"python t.py", none, "rendezvous.libuv", true},
      {"python t.py", {.is_watched = true, .first = "removed a"}, "rendezvous.libuv", false},
      {"python t.py", {}, "rendezvous.libuv", false},
      {"torchrun t.py", {}, "rendezvous.libuv", true},
      {"torchrun t.py", {}, "backend.unavailable", false},
      {"mpirun python t.py", {}, "mpi.launch", true},
      {"srun python t.py", {.is_watched = true, .ranks = {0}, .world = 2}, "rendezvous.missing-env", false},
      {"srun python t.py", {.is_watched = true, .ranks = {0, 1}, .world = 2}, "rendezvous.missing-env", true},
      {"python t.py", {.is_watched = true, .was_traced = true}, "memory.gpu-oom", false},
      {"python t.py", {.is_watched = true, .was_traced = true}, "compile.unsupported", true},
      {"sh run.sh", none, "rendezvous.libuv", false},
  };
  for (const auto& c : cases) {
    const ScriptedJob job(c.command, contains(c.command, ".sh"));
    const FailedAttempt attempt =
        assess(policy_with({}), job.state, {.changes = c.changes}, {Finding{.cause = c.cause}});
    EXPECT_EQ(attempt.changed.empty(), c.is_unchanged) << c.command << " with " << c.cause;
  }
}

}  // namespace gpurun
