#include <gtest/gtest.h>

#include <random>

#include "shipped_rules.hpp"

namespace gpurun {
namespace {

const char* const oom_line = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n";
const char* const reset_line =
    "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:4242\n";
const char* const watchdog_line =
    "[rank0]:[E301 10:00:00.1 ProcessGroupNCCL.cpp:616] [Rank 0] Watchdog caught collective operation "
    "timeout: WorkNCCL(SeqNum=7, OpType=ALLREDUCE) ran for 600001 milliseconds before timing out.\n";
const char* const time_limit_line =
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-01T10:00:00 DUE TO TIME LIMIT ***\n";
const char* const chained_line = "\nDuring handling of the above exception, another exception occurred:\n\n";

std::string traceback_of(const std::string& exception, const std::string& prefix = "") {
  return fmt::format(
      "{}Traceback (most recent call last):\n{}  File \"/w/train.py\", line 9, in main\n{}    step()\n{}  "
      "File \"/e/site-packages/torch/x.py\", line 1, in f\n{}{}",
      prefix, prefix, prefix, prefix, prefix, exception);
}

std::string steps(int count) {
  std::string text;
  for (int step = 1; step <= count; ++step) text += fmt::format("epoch 1 step {} loss 0.5\n", step);
  return text;
}

std::string launcher_saw(int code, int rank) {
  return fmt::format(
      "E0301 10:00:09.0 7 torch/distributed/elastic/multiprocessing/api.py:869] failed (exitcode: {}) "
      "local_rank: {} (pid: 50) of binary: python\n",
      code, rank);
}

struct Story {
  const char* name;
  std::string log;
  const char* cause;
  std::optional<int> rank;
};

std::vector<Story> stories() {
  return {
      {"a victim prints first",
       traceback_of(reset_line, "[rank0]: ") + traceback_of("KeyError: 'x'\n", "[rank2]: "), "user.error", 2},
      {"srun's labels", traceback_of(reset_line, "0: ") + traceback_of(oom_line, "3: "), "memory.gpu-oom", 3},
      {"Open MPI's tags", traceback_of("MyOwnFailure: no shard\n", "[1,5]<stderr>:"), "user.error", 5},
      {"a watchdog yields to an error",
       traceback_of(oom_line, "[rank1]: ") + watchdog_line + launcher_saw(-6, 0), "memory.gpu-oom", 1},
      {"a watchdog blames no rank",
       fmt::format("{}{}", watchdog_line, launcher_saw(-6, 0)),
       "hang.collective",
       {}},
      {"a chain is followed to its start",
       traceback_of(oom_line) + chained_line + traceback_of("ValueError: cleanup\n"),
       "memory.gpu-oom",
       {}},
      {"cleaning up loses the connection",
       traceback_of("KeyError: 'x'\n") + chained_line + traceback_of(reset_line),
       "user.error",
       {}},
      {"quoted source",
       fmt::format("Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    if 'CUDA out of "
                   "memory. Tried to allocate' in text:\nNameError: text\n"),
       "user.error",
       {}},
      {"a box outside a traceback", fmt::format("│ {}", oom_line), "memory.gpu-oom", {}},
      {"a box inside a traceback",
       fmt::format("╭─ Traceback (most recent call last) ─╮\n│   last = {}NameError: text\n", oom_line),
       "user.error",
       {}},
      {"a box whose start is missing", fmt::format("│ ❱ 7 │ raise {}", oom_line), nullptr, {}},
      {"a script's own text", fmt::format("+ echo {}# Against {}", oom_line, oom_line), nullptr, {}},
      {"survived, in a table",
       traceback_of(oom_line) + replace_all(steps(5), "epoch", "│ epoch"),
       nullptr,
       {}},
      {"survived, behind #", traceback_of(oom_line) + replace_all(steps(5), "epoch", "# epoch"), nullptr, {}},
      {"a script goes on",
       traceback_of(oom_line) + replace_all(steps(500), "epoch", "+ eval --epoch"),
       "memory.gpu-oom",
       {}},
      {"a warning", fmt::format("x.py:3: UserWarning: {}", oom_line), nullptr, {}},
      {"a traceback cut short", traceback_of(""), "unknown", {}},
      {"a shell's word", "loading\nKilled\n", "process.crashed", {}},
      {"srun's line after an exception",
       traceback_of("KeyError: 'x'\n") + "srun: error: n1: task 0: Exited with exit code 1\n", "user.error",
       0},
      {"a cancelled step after an exception",
       traceback_of("KeyError: 'x'\n") +
           "slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 2025-03-01T10:00:00 ***\n",
       "user.error",
       {}},
      {"an optional import",
       "Fast kernels are not available, and will not be used\n" + traceback_of("ImportError: fast\n"),
       nullptr,
       {}},
      {"a metric", "MeanSquaredError: 0.25\n", nullptr, {}},
      {"an ignored exception",
       "Exception ignored in: <function __del__>\n" + traceback_of("OSError: closed\n"),
       nullptr,
       {}},
      {"survived", traceback_of(oom_line) + steps(5), nullptr, {}},
      {"survived, then killed", traceback_of(oom_line) + steps(500) + launcher_saw(-9, 1), "process.crashed",
       1},
      {"survived, then for real",
       traceback_of(oom_line) + steps(500) + traceback_of(oom_line),
       "memory.gpu-oom",
       {}},
      {"survived, then a silent exit", traceback_of(oom_line) + steps(500) + launcher_saw(1, 0), "unknown",
       0},
      {"stdout is flushed late",
       traceback_of(oom_line) + steps(5) + launcher_saw(1, 0),
       "memory.gpu-oom",
       {}},
      {"a batch script says goodbye", traceback_of(oom_line) + "Training finished\n", "memory.gpu-oom", {}},
      {"a bare SIGKILL", traceback_of(reset_line, "[rank0]: ") + launcher_saw(-9, 1), "process.crashed", 1},
      {"a silent abort", traceback_of(reset_line, "[rank0]: ") + launcher_saw(-6, 1), "process.crashed", 1},
      {"the time limit comes first",
       fmt::format("{}{}{}", time_limit_line, traceback_of("KeyError: 'x'\n"), steps(9)),
       "scheduler.stopped",
       {}},
      {"the time limit comes after", traceback_of("KeyError: 'x'\n", "[rank4]: ") + time_limit_line,
       "user.error", 4},
      {"gpurun's own words", fmt::format("gpurun: error[memory.gpu-oom]: x\n   | {}", oom_line), nullptr, {}},
  };
}

}  // namespace

TEST(RootCause, IsTheOneThatTheOthersFollowFrom) {
  for (const Story& story : stories()) {
    const Finding cause = diagnose_text(story.log).cause.value_or(Finding{});
    EXPECT_EQ(cause.cause, story.cause == nullptr ? "" : story.cause) << story.name;
    EXPECT_EQ(cause.rank, story.rank) << story.name;
  }
}

TEST(RootCause, DoesNotDependOnHowTheOutputIsCut) {
  std::mt19937 random(7);
  for (const Story& story : stories()) {
    const Finding whole = diagnose_text(story.log).cause.value_or(Finding{});
    const Finding cut = diagnose_text(story.log, [&] { return 1 + random() % 60; }).cause.value_or(Finding{});
    EXPECT_EQ(std::tie(cut.cause, cut.rank, cut.frame, cut.summary),
              std::tie(whole.cause, whole.rank, whole.frame, whole.summary))
        << story.name;
  }
}

TEST(RootCause, InterleavedTracebacksKeepTheirOwnFrames) {
  const Finding cause =
      diagnose_text(
          fmt::format("[rank0]: Traceback (most recent call last):\n[rank1]: Traceback (most recent call "
                      "last):\n[rank1]:   File \"/w/data.py\", line 4, in load\n[rank0]:   File "
                      "\"/w/train.py\", line 9, in main\n[rank1]:   File \"/e/site-packages/a.py\", line 1, "
                      "in f\n[rank0]: {}[rank1]: KeyError: 'x'\n",
                      reset_line))
          .cause.value_or(Finding{});
  EXPECT_EQ(cause.frame, "/w/data.py:4 in load");
  EXPECT_EQ(cause.victims, RankSet{0});
  EXPECT_EQ(cause.evidence.at(0).line, 7U);
}

TEST(RootCause, AdviceFitsTheEvidence) {
  const std::tuple<std::string, const char*, const char*> cases[] = {
      {"  File \"t.py\", line 2, in f\n    with "
       "torch.backends.cuda.sdp_kernel():\ntorch._dynamo.exc.Unsupported: torch.* op returned non-Tensor\n",
       "compile.unsupported", "torch.nn.attention.sdpa_kernel"},
      {"n:1:1 [0] NCCL WARN Cuda failure \u2018invalid device function\u2019\nRuntimeError: NCCL error in: "
       "a.cpp:1, unhandled cuda error, NCCL version 2.7.8\n",
       "arch.mismatch", "no code for this GPU"},
      {"RuntimeError: cuDNN error: CUDNN_STATUS_MAPPING_ERROR\n", "cuda.context", "retain_primary_context"},
      {"  File \"/e/pycuda/autoinit.py\", line 9, in <module>\nRuntimeError: CUDA error: an illegal memory "
       "access was encountered\n",
       "cuda.context", "retain_primary_context"},
      {"RuntimeError: CUDA error: an illegal memory access was encountered\n", "cuda.illegal-access",
       "torch.cuda.set_device"},
      {"Linux orin 5.10.120-tegra aarch64\nAssertionError: Torch not compiled with CUDA enabled\n",
       "devices.none-visible", "JetPack"},
      {"  File \"C:\\Users\\me\\t.py\", line 2, in f\nRuntimeError: Distributed package doesn't have NCCL "
       "built in\n",
       "backend.unavailable", "gloo"},
  };
  for (const auto& [log, id, words] : cases) {
    Finding cause = diagnose_text(log).cause.value_or(Finding{});
    complete(cause);
    EXPECT_EQ(cause.cause, id) << log;
    EXPECT_TRUE(contains(to_lower(cause.summary + join(cause.advice, " ")), to_lower(words))) << log;
  }
}

}  // namespace gpurun
