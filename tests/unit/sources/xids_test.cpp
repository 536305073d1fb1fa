#include "sources/xids.hpp"

#include <gtest/gtest.h>

#include "scripted_job.hpp"

namespace gpurun {

TEST(Xids, OneTableClassesThemAsTheCatalogueDoes) {
  const std::vector<Rule> table = parse_rule_pack(YamlValue::load(RULES_FOLDER "/xid.yaml"));
  const auto with_role = [&](Role role, int recovery_action) {
    std::vector<int> numbers;
    for (int number = 0; number < 200; ++number) {
      const auto finding = finding_for({number, "GPU-a", -1, recovery_action}, 0, table);
      if (finding && finding->role == role) numbers.push_back(number);
    }
    return numbers;
  };
  EXPECT_EQ(with_role(Role::hint, 0), (std::vector{13, 31, 94}));
  EXPECT_EQ(with_role(Role::error, 0), (std::vector{46, 48, 58, 61, 62, 64, 74, 79, 95, 109, 110, 119, 120,
                                                    136, 140, 143, 155, 156, 158}));
  for (const int number : {144, 149, 150, 154})
    EXPECT_EQ(std::ranges::count(with_role(Role::error, 1), number), 1) << number;
}

TEST(Xids, CountOnlyOnTheGpusAndInstancesThatTheJobWorksWith) {
  const auto gpus =
      plugin::Inventory::parse("gpu=GPU-aa\ngpu=GPU-bb\ninstance=1 MIG-11\ninstance=2 MIG-22\n").gpus;
  const std::vector<std::tuple<seen::GpuUse, Xid, Claim>> cases{
      {{}, {.gpu = "GPU-aa"}, Claim::maybe},
      {{"0"}, {.gpu = "GPU-aa"}, Claim::yes},
      {{"1"}, {.gpu = "GPU-aa"}, Claim::no},
      {{"0,1", {"GPU-bb"}}, {.gpu = "GPU-aa"}, Claim::no},
      {{"MIG-11"}, {.gpu = "GPU-bb"}, Claim::yes},
      {{"MIG-11"}, {.gpu = "GPU-bb", .instance = 1}, Claim::yes},
      {{"MIG-11"}, {.gpu = "GPU-bb", .instance = 2}, Claim::no},
      {{"MIG-GPU-bb/2/0"}, {.gpu = "GPU-bb", .instance = 2}, Claim::yes},
      {{}, {.gpu = "GPU-bb", .instance = 2}, Claim::no},
      {{{}, {"GPU-22"}}, {.gpu = "GPU-bb", .instance = 2}, Claim::yes}};
  for (int index = 0; const auto& [use, xid, claim] : cases)
    EXPECT_EQ(claim_on(xid, {use}, gpus), claim) << index++;
}

TEST(Xids, ALaunchersWiderListDoesNotCount) {
  ScriptedJob job;
  job.rank(0, 1, seen::Hello()).rank(0, 1, seen::GpuUse());
  job.rank(1, 2, seen::Hello{.parent = ScriptedJob::pid_of(0)}).rank(1, 2, seen::GpuUse{"3"});
  ASSERT_EQ(gpu_uses(job.state).size(), 1U);
  EXPECT_EQ(gpu_uses(job.state)[0].list, "3");
}

}  // namespace gpurun
