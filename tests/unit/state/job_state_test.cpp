#include <gtest/gtest.h>

#include "scripted_job.hpp"

namespace gpurun {
namespace {

using seen::Milestone;

std::string spell_journal(const Journal& journal) {
  Strings names;
  for (const Observation& entry : journal.read().value_or(std::vector<Observation>()))
    names.push_back(fmt::format("{}{}", entry.record->text, entry.process.pid));
  return join(names, " ");
}

Observation entry_of(int pid, const std::string& name, seen::What what, const std::string& payload = {}) {
  return {std::move(what),
          {.pid = pid},
          std::make_shared<Event>(Event{.text = name, .fields = {{"payload", payload}}})};
}

}  // namespace

TEST(JobState, TheSamePidOnTwoHostsIsTwoProcessesAndOnlyOursCanBeSignalled) {
  ScriptedJob job;
  job.starts(0, 2).rank(0, 2, seen::Hello(), "node1").rank(0, 2, seen::Calling{2}, "node1");
  EXPECT_EQ(job.state.processes.size(), 2U);
  EXPECT_EQ(job.state.live_ranks(), std::vector{ScriptedJob::pid_of(0)});
  job.rank(0, 3, Milestone::gone);
  EXPECT_TRUE(job.state.live_ranks().empty());
  EXPECT_FALSE(job.state.find({"node1", ScriptedJob::pid_of(0)})->ended);
}

TEST(JobState, ARanksTimelineIsThatOfItsLastProcess) {
  ScriptedJob job;
  job.starts(0, 1).rank(0, 2, Milestone::met).rank(0, 3, Milestone::gone);
  job.starts(0, 1, 86'400).rank(0, 86'402, Milestone::met).rank(0, 86'405, Milestone::training);
  const RankRecord rank = job.state.timeline().at(0);
  EXPECT_EQ(std::tuple(rank.started, rank.met, rank.training, rank.ended),
            std::tuple(86'400, 86'402, 86'405, std::nullopt));
  EXPECT_EQ(job.state.ranks_met, 2);
}

TEST(JobState, TorchrunItselfIsNoRankWithTheAgent) {
  ScriptedJob job("sh run.sh");
  job.rank(9, 1, seen::Hello{.uses_torch = true}).rank(9, 2, seen::Launching{.nodes = 2, .max_nodes = 4});
  EXPECT_FALSE(job.state.ranks_have_agent());
  EXPECT_TRUE(job.state.is_elastic());
  EXPECT_TRUE(job.starts(0, 2, 3).state.ranks_have_agent());
}

TEST(JobState, AJobEndsOfAKillOfItsRanksOnlyIfItHadNoOthersAndFailsSoon) {
  const auto ends_of_it = [](bool has_other_rank, Seconds time, int status) {
    ScriptedJob job("sh run.sh", true);
    job.starts(0, 2);
    if (has_other_rank) job.starts(1, 1);
    job.at(5, Kill{.ranks = {ScriptedJob::pid_of(0)}, .time = 5}).at(time);
    return job.state.fatal_kill(status).has_value();
  };
  EXPECT_TRUE(ends_of_it(false, 6, 1));
  EXPECT_FALSE(ends_of_it(true, 6, 1));
  EXPECT_FALSE(ends_of_it(false, 600, 1));
  EXPECT_FALSE(ends_of_it(false, 6, 0));
}

TEST(Journal, PlayedAgainItGivesTheSameState) {
  ScriptedJob job;
  job.starts(0, 2).starts(1, 2).rank(0, 2, Milestone::met).at(3, seen::Joined{2, true});
  job.rank(1, 4, Milestone::gone).at(5, seen::Stop{15}).at(6, Kill());
  JobState again{.spec = job.state.spec};
  for (const Observation& entry : job.state.journal->read().value_or(std::vector<Observation>()))
    again.apply(entry);
  const auto gist = [](const JobState& state) {
    return std::tuple(state.first_process, state.live_ranks(), state.ranks_met, state.is_bound_to_members(),
                      state.stop_signal, state.stopped_at, state.kills.size());
  };
  EXPECT_EQ(gist(again), gist(job.state));
  EXPECT_EQ(again.live_ranks().size(), 1U);
}

TEST(Journal, KeepsWhatIsStillTrue) {
  const std::pair<const char*, seen::What> records[] = {{"init", seen::Calling()},
                                                        {"sample", seen::Sample()},
                                                        {"met", Milestone::met},
                                                        {"inspect", seen::Tick()},
                                                        {"sample", seen::Sample()}};
  Journal journal;
  for (const auto& [name, what] : records) {
    for (const int pid : {1, 2}) journal.add(entry_of(pid, name, what));
  }
  EXPECT_EQ(spell_journal(journal), "init1 init2 met1 met2 sample1 sample2");
}

TEST(Journal, ForgetsOnlyProcessesThatAreGone) {
  const std::string large(Journal::max_bytes / 3, 'x');
  Journal journal;
  for (const auto& entry :
       {entry_of(1, "met", Milestone::met), entry_of(2, "sample", seen::Sample(), large),
        entry_of(2, "gone", Milestone::gone), entry_of(2, "hello", seen::Hello()),
        entry_of(3, "init", seen::Calling(), large), entry_of(2, "sample", seen::Sample())})
    journal.add(entry);
  EXPECT_EQ(spell_journal(journal), "met1 hello2 init3 sample2");
  journal.add(entry_of(4, "init", seen::Calling(), large));
  EXPECT_FALSE(journal.read());
}

}  // namespace gpurun
