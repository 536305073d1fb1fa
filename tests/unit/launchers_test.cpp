#include <gtest/gtest.h>

#include "base/text.hpp"
#include "launchers/launch.hpp"
#include "launchers/rewrite.hpp"

namespace gpurun {

TEST(Launch, ReadsTorchrunsFlagsInAnySpellingAndOnlyBeforeTheScript) {
  const std::tuple<const char*, int, const char*> cases[] = {
      {"torchrun --nnodes 2:4 --master_addr=n0 --master-p 7 t.py --nnodes 9", 2, "n0:7"},
      {"env A=1 python -u -m torch.distributed.run --no-python --nnodes=3 --rdzv_endpoint n1:5 t", 3, "n1:5"},
      {"/e/bin/torchrun --standalone t.py", 1, ""},
  };
  for (const auto& [command, nodes, endpoint] : cases) {
    const Launch launch = describe_launch({split(command, ' ')});
    EXPECT_EQ(std::tuple(launch.launcher, launch.nodes, launch.endpoint),
              std::tuple(Launcher::torchrun, nodes, endpoint))
        << command;
  }
  EXPECT_EQ(describe_launch({{"torchrun", "t.py"}, {{"PET_NNODES", "4"}}}).nodes, 4);
  EXPECT_TRUE(describe_launch({{"bash", "train.sh", "torchrun"}}).runs_script);
}

TEST(Rewrite, APortChangesWhereItNamesTheStoreAndNowhereElse) {
  const Correction port{.id = "port", .from = "1234", .to = "9"};
  const auto rewritten = [&](Strings command) {
    return with_correction({std::move(command)}, port, false).value_or(JobSpec{}).command;
  };
  EXPECT_EQ(
      rewritten(split(
          "torchrun --master_port 1234 t.py --seed 1234 --url http://h:1234 --init tcp://h:1234?a=b", ' ')),
      split("torchrun --master_port 9 t.py --seed 1234 --url http://h:1234 --init tcp://h:9?a=b", ' '));
  EXPECT_EQ(rewritten({"sh", "-c", "cd x;  torchrun --rdzv-endpoint=h:1234; echo"}),
            (Strings{"sh", "-c", "cd x;  torchrun --rdzv-endpoint=h:9; echo"}));
  EXPECT_EQ(rewritten({"python", "t.py"}), Strings{}) << "nothing to change, and no agent";
}

TEST(Rewrite, APolicysArgumentEdits) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"t --batch_size=32", "halve", "t --batch_size=16"},
      {"t --batch-size 0.5", "double", "t --batch-size 1"},
      {"t batch_size=3", "HALVE", "t batch_size=1"},
      {"t --batch-size 1", "halve", nullptr},
      {"t --other 4", "halve", nullptr},
      {"t", "8", "t --batch-size 8"},
      {"t --batch-size 4 --x", "remove", "t --x"},
      {"t", "add", "t --batch-size"},
  };
  for (const auto& [before, change, after] : cases) {
    Strings command = split(before, ' ');
    EXPECT_EQ(edit_argument(command, {"--batch-size", change}).has_value(), after != nullptr) << before;
    EXPECT_EQ(join(command, " "), after == nullptr ? before : after);
  }
}

}  // namespace gpurun
