#include "slurm/spares.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpurun {
namespace {

JobSpec step(const std::string& command, Fields env = {}) {
  env["SLURM_JOB_NODELIST"] = "n[1-3,10]";
  return {split(command, ' '), env};
}

Spares spares_for(const JobSpec& job, int count = 1) {
  return {job, count, [](const std::string& node) { return "10.0.0." + node.substr(1); }};
}

bool any_node(const std::string& /*node*/) { return true; }

}  // namespace

TEST(Spares, TakeOnlySrunsOwnOptionsInEverySpelling) {
  const std::pair<const char*, const char*> cases[] = {
      {"srun -N2 train -N 7", "srun --nodes=2 --nodelist=n1,n2 train -N 7"},
      {"srun --nodes 2 -x n1 train", "srun --nodes=2 --nodelist=n2,n3 train"},
      {"srun -c 4 --nodelist=n[2-3] train", "srun --nodes=2 --nodelist=n2,n3 -c 4 train"},
      {"srun --label train -w x", "srun --nodes=3 --nodelist=n1,n2,n3 --label train -w x"},
      {"srun -l train -N 7", "srun --nodes=3 --nodelist=n1,n2,n3 -l train -N 7"}};
  for (const auto& [typed, placed] : cases)
    EXPECT_EQ(join(spares_for(step(typed)).placed(step(typed)).command, " "), placed);
  EXPECT_EQ(spares_for(step("train"), 0).placed(step("train")).command, Strings{"train"});
}

TEST(Spares, RefuseAJobThatCannotHaveThem) {
  for (const char* const command : {"train", "srun -N4 train", "srun -N3 -x n10 train", "srun -N2-3 train"})
    EXPECT_THROW(spares_for(step(command)), UserError) << command;
}

TEST(Spares, MoveTheRendezvousAndNothingThatOnlyLooksLikeIt) {
  const JobSpec job =
      step("srun -N2 train --rdzv-endpoint=n1.lan:29400 --master-addr 10.0.0.1 --name n1 --db n10:5432",
           {{"MASTER_ADDR", "n1"}, {"RUN_NAME", "n1"}, {"SLURMD_NODENAME", "n1"}});
  Spares spares = spares_for(job);
  EXPECT_EQ(spares.replace("n1", any_node), "n3");
  const JobSpec next = spares.placed(job);
  EXPECT_EQ(join(next.command, " "),
            "srun --nodes=2 --nodelist=n2,n3 --overlap train --rdzv-endpoint=n2:29400 --master-addr n2 "
            "--name n1 --db n10:5432");
  EXPECT_EQ(
      (Strings{next.variable("MASTER_ADDR"), next.variable("RUN_NAME"), next.variable("SLURMD_NODENAME")}),
      (Strings{"n2", "n1", "n1"}));
}

TEST(Spares, PassOverOneThatFailsItsCheckAndRunOut) {
  Spares spares = spares_for(step("srun train"), 2);
  EXPECT_EQ(spares.replace("n2", [](const std::string& node) { return node != "n3"; }), "n10");
  EXPECT_EQ(spares.replace("n10", any_node), std::nullopt);
  EXPECT_EQ(spares.faulty(), (Strings{"n2", "n3", "n10"}));
}

}  // namespace gpurun
