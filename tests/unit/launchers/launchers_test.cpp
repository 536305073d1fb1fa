#include <gtest/gtest.h>

#include <filesystem>

#include "base/files.hpp"
#include "launchers/argument_edit.hpp"
#include "launchers/corrections.hpp"
#include "launchers/launch.hpp"
#include "launchers/plain_launch.hpp"

namespace gpurun {

TEST(Launch, ReadsTorchrunsFlagsInAnySpellingAndOnlyBeforeTheScript) {
  const std::tuple<const char*, int, const char*> cases[] = {
      {"torchrun --nnodes 2:4 --master_addr=n0 --master-p 7 t.py --nnodes 9", 2, "n0:7"},
      {"env A=1 python -u -m torch.distributed.run --no-python --nnodes=3 --rdzv_endpoint n1:5 t", 3, "n1:5"},
      {"/e/bin/torchrun --standalone t.py", 1, ""},
  };
  for (const auto& [command, nodes, endpoint] : cases) {
    const Launch launch = describe_launch({split(command, ' ')});
    EXPECT_EQ(std::tuple(launch.launcher.name, launch.nodes, launch.endpoint),
              std::tuple(std::string_view("torchrun"), nodes, endpoint))
        << command;
  }
  EXPECT_EQ(describe_launch({{"torchrun", "t.py"}, {{"PET_NNODES", "4"}}}).nodes, 4);
}

TEST(Launch, IsPlainOnlyIfNothingButPythonWouldRunAgain) {
  for (const char* command :
       {"python t.py", "/e/bin/torchrun --nnodes 2 t.py", "./t.py", "env A=1 nice -n 5 python3.11 -m t",
        "srun -N2 -p test -u python -m t", "timeout 2h mpirun -np 2 python t.py",
        "conda run -n base accelerate launch t.py"})
    EXPECT_TRUE(is_plain_launch(split(command, ' '))) << command;
  for (const char* command :
       {"bash train.sh torchrun", "./run.sh python t.py", "make train", "srun bash x.sh t.py",
        "env /bin/ls python t.py", "mpirun -np 2 python a.py : ./server", "srun ./a.out",
        "conda run -n python310 bash run.sh"})
    EXPECT_FALSE(is_plain_launch(split(command, ' '))) << command;
  EXPECT_TRUE(is_plain_launch({"sh", "-c", "A=$B exec torchrun --node-rank=$RANK \\\n t.py >log 2>&1"}));
  for (const char* text : {"rm -r out; python t.py", "python t.py $(mv a b)", "cat x | python t.py",
                           "$RUN t.py", "python t.py &", "python a.py\npython b.py", "python t.py <(zcat a)"})
    EXPECT_FALSE(is_plain_launch({"sh", "-c", text})) << text;
}

TEST(Launch, ReadsAcceleratesFlagsOverItsConfigFile) {
  const std::string home = fmt::format("{}gpurun-accelerate-{}", testing::TempDir(), getpid());
  make_private_folder(home + "/.cache/huggingface/accelerate");
  write_atomically(home + "/.cache/huggingface/accelerate/default_config.yaml",
                   "distributed_type: DEEPSPEED\nnum_machines: 2\nmachine_rank: 1\nmain_process_ip: n0\n"
                   "main_process_port: null\ndeepspeed_config: {zero_stage: 2}\ntpu_env: []\n");
  write_atomically(home + "/a.json",
                   R"({"distributed_type": "DEEPSPEED", "num_machines": 3, "main_process_ip": "n1",
      "main_process_port": 7, "deepspeed_config": {"deepspeed_multinode_launcher": "standard"}})");
  write_atomically(home + "/broken.yaml", "num_machines: [");
  const std::tuple<const char*, bool, int, const char*> cases[] = {
      {"--same_network t.py --num_machines 1", true, 1, ""},
      {"--num_machines 1 t.py", false, 1, ""},
      {"--cpu t.py", false, 1, ""},
      {"--multi_gpu t.py", false, 2, "n0:29500"},
      {"--deepspeed_multinode_launcher nossh t.py", false, 2, "n0:29500"},
      {"--config_file HOME/a.json t.py", false, 3, "n1:7"},
      {"--config_file=HOME/a.json --deepspeed_multinode_launcher pdsh t.py", true, 1, ""},
      {"--config_file HOME/broken.yaml t.py", false, 1, ""},
      {"--config_file HOME/none --use_deepspeed --num_machines 2 t.py", true, 1, ""},
  };
  for (const auto& [flags, is_remote, nodes, endpoint] : cases) {
    const Launch launch = describe_launch(
        {split("accelerate launch " + replace_all(flags, "HOME", home), ' '), {{"HOME", home}}});
    EXPECT_EQ(std::tuple(launch.may_be_remote(), launch.nodes, launch.endpoint),
              std::tuple(is_remote, nodes, endpoint))
        << flags;
  }
  EXPECT_FALSE(describe_launch({{"accelerate", "launch", "t.py"}, {{"HOME", home}, {"HF_HOME", home}}})
                   .may_be_remote());
  std::filesystem::remove_all(home);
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
