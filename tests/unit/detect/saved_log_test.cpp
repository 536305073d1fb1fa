#include <gtest/gtest.h>

#include "shipped_rules.hpp"

namespace gpurun {
namespace {

const char* const out_of_memory = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB";

std::string uncaught(const std::string& exception,
                     const std::string& innermost = "/w/train.py\", line 4, in f") {
  return fmt::format(
      "Traceback (most recent call last):\n  File \"/w/train.py\", line 9, in <module>\n    f()\n  File "
      "\"{}\n    g()\n{}\n",
      innermost, exception);
}

std::string caught(const std::string& exception,
                   const std::string& outermost = "/w/loop.py\", line 7, in step") {
  return fmt::format("Traceback (most recent call last):\n  File \"{}\n    g()\n{}\n", outermost, exception);
}

std::string repeated(const char* format, int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) text += fmt::format(fmt::runtime(format), i);
  return text;
}

std::string lsf_report(const char* verdict, const char* place = "is above this job summary.") {
  return fmt::format(
      "Sender: LSF System <lsf@n1>\n# LSBATCH: User input\npython train.py --epoch 3\n\n{}\n\n"
      "Resource usage summary:\n    CPU time : 4 sec.\nThe output (if any) {}\n",
      verdict, place);
}

struct Expected {
  const char* name;
  std::string log;
  /// Empty for no failure.
  const char* cause;
  /// A part of the summary.
  const char* words = "";
  std::optional<int> rank;
};

void expect_all(const std::vector<Expected>& all, const std::vector<Rule>& rules = shipped_rules()) {
  for (const Expected& expected : all) {
    const Finding cause = diagnose_saved(expected.log, rules).first;
    EXPECT_EQ(cause.cause, expected.cause) << expected.name;
    EXPECT_TRUE(contains(cause.summary, expected.words)) << expected.name << ": " << cause.summary;
    EXPECT_EQ(cause.rank, expected.rank) << expected.name;
  }
}

}  // namespace

TEST(SavedLog, AProgramsOwnLastWordsShowAFailureWithoutAnyRule) {
  const std::string work = repeated("step {} energy -4.5\n", 20);
  expect_all(
      {{"a banner",
        work + "-------\nMPI rank:    6 (out of 8)\n\nFatal error:\nThere is no grid for 7 ranks\n\nSee the "
               "manual\n-------\n",
        "user.error", "There is no grid", 6},
       {"glog",
        work + "F0301 10:00:00.123456  77 solver.cc:41] Check failed: size > 0\n*** Check failure stack "
               "trace: ***\n    @ 0x7f1 (unknown)\n",
        "unknown", "Check failed: size"},
       {"Rust",
        work + "thread 'main' panicked at src/main.rs:4:5:\nindex out of bounds: the len is 3\nnote: run "
               "with `RUST_BACKTRACE=1`\n",
        "user.error", "index out of bounds"},
       {"make",
        "cc -c a.c\na.c:3:5: error: 'n' undeclared\n    3 |     n = 1;\nmake: *** [Makefile:2: a.o] Error "
        "1\n",
        "user.error", "'n' undeclared"},
       {"a shell", work + "job.sh: line 7: ./solve: No such file or directory\n\nreal\t0m1s\nuser\t0m0s\n",
        "user.error", "./solve"},
       {"a script", work + "Status: FAILED\nTask 3 completed\n", "unknown", "FAILED"},
       {"the machine's fault", work + "ERROR: could not connect to the licence server\n", "unknown",
        "licence server"},
       {"a message that goes on", "Error using load (line 6)\nThe file a.mat could not be opened\n",
        "user.error", "Error using load"},
       {"a signal", work + "SIGTERM received, shutting down\n", "scheduler.stopped"},
       {"outlived", "ERROR: no cache\n" + work, ""},
       {"outlived, without counters", "ERROR: no cache\n" + repeated("wrote the frame number {}\n", 9), ""},
       {"a measured error", work + "L2 error: 1.5e-07\nMax error = 0.003\nErrors: 0\n", ""},
       {"a warning", work + "a.py:3: UserWarning: could not find cuDNN\n", ""},
       {"a library's log", "2026-03-01 10:00:00.1: E cuda_dnn.cc:9] Unable to register the factory\n", ""},
       {"Slurm's housekeeping", work + "slurmstepd: error: Unable to move pid 7 to the root cgroup\n", ""},
       {"a script's listing", work + "ls: cannot access 'ckpt/*': No such file or directory\n", ""},
       {"a retry", work + "Error: no answer, retrying\n", ""}},
      {});
}

TEST(SavedLog, FortranAndOtherRuntimesGiveUpInWordsOfTheirOwn) {
  const std::string rows =
      "Image              PC                Routine            Line        Source\n" +
      repeated("solve.exe          0000000000A4F4A7  step_mod        {}  step.F90\n", 20);
  expect_all({{"Intel's rows", "forrtl: error (76): Abort trap signal\n" + rows, "unknown", "Abort trap"},
              {"a C++ stack",
               "ERROR (solve:Open()) no reader\n" + repeated("solve(main+0x7b{}) [0x55cb80903720]\n", 20),
               "unknown", "no reader"},
              {"a stop", "the iteration diverges\nStopping Program from Node:    0\n", "unknown"},
              {"but not an early one", "EARLY STOPPING\n", ""},
              {"RAM", "Error: cannot allocate vector of size 3.8 Gb\nExecution halted\n", "memory.host-oom"},
              {"a GPU's", "ERROR: failed to allocate memory in the space Cuda\n", "memory.gpu-oom"}},
             {});
  const Finding cause = diagnose_saved(" Atomic number is too high\n Error termination via Lnk1e\n").first;
  EXPECT_EQ(cause.evidence.at(0).line, 1U);
}

TEST(SavedLog, TheLastOfSeveralRunsIsJudged) {
  const std::string start = "nohup: ignoring input\nLoading the training data\n";
  const std::string work = repeated("wrote the frame number {}\n", 3);
  const std::string cancelled = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-03-01T10:00:00 ***\n";
  const std::string fields = "Job identifier: 7\nPartition name: gpu\n";
  expect_all({
      {"failed, then well", start + uncaught(out_of_memory) + start + work, ""},
      {"failed twice", start + uncaught(out_of_memory) + start + uncaught("KeyError: 'b'"), "user.error",
       "'b'"},
      {"the same error twice",
       start + uncaught(out_of_memory) + start + work + start + uncaught(out_of_memory), "memory.gpu-oom"},
      {"with nothing between", uncaught("KeyError: 'a'") + uncaught("NameError: b"), "user.error",
       "NameError"},
      {"a tool's complaint", "CondaError: Run 'conda init' first\n" + uncaught("NameError: b"), "user.error",
       "NameError"},
      {"a later stage", uncaught(out_of_memory) + uncaught("FileNotFoundError: best.pt"), "memory.gpu-oom"},
      {"cancelled, then well", start + cancelled + start + work, ""},
      {"an epilog is no new run", fields + work + cancelled + fields, "scheduler.stopped"},
      {"a slow rank is no new run", start + "[rank1]: KeyError: 'a'\n" + start + work, "user.error", "'a'",
       1},
      {"by footers",
       uncaught(out_of_memory) + lsf_report("Exited with exit code 1.") + "x\n" +
           lsf_report("Exited with exit code 3."),
       "unknown", "status 3"},
      {"by reports on top",
       lsf_report("Exited with exit code 1.", "follows:") + uncaught(out_of_memory) +
           lsf_report("Exited with exit code 1.", "follows:") + uncaught("KeyError: 'b'"),
       "user.error", "'b'"},
      {"well, then failed",
       work + lsf_report("Successfully completed.") + "Fatal error: no such file: a.dat\n", "user.error"},
  });
}

TEST(SavedLog, NeitherATrackersSummaryNorAnOldRunDecides) {
  const std::string failed = "Loaded module: python3/3.11\n" + uncaught("KeyError: 'lr'");
  expect_all(
      {{"summary",
        uncaught(out_of_memory) +
            "wandb: Run summary:\nwandb: epoch 2\nwandb: step 260\nwandb: loss 1.4\nwandb: Find logs at: x\n",
        "memory.gpu-oom"},
       {"quiet run", failed + failed + "Loaded module: python3/3.11\n", ""},
       {"epilog", failed + failed + "Loaded module: python3/3.11\nUsed: mem=3G\n", "user.error"},
       {"slower rank", failed + "Loaded module: python3/3.11\n", "user.error"}});
}

TEST(SavedLog, AShellsErrorCountsInAnyLanguageAndAWarningWithoutItsCategoryDoesNot) {
  expect_all(
      {{"German shell", "run.sh: Zeile 4: Syntaxfehler beim unerwarteten Symbol »done«\n", "user.error"},
       {"compiler", "nvc++: compilation completed with severe errors\n", "unknown"},
       {"warning", "/e/site-packages/lightning/loop.py:302: Couldn't infer the batch indices\n", ""}});
}

TEST(SavedLog, WhatOnlyAThreadOrACleanUpRaisedIsNoCause) {
  const std::string thread = "/env/lib/python3.11/threading.py\", line 9, in _bootstrap_inner";
  const std::string chained = "\nDuring handling of the above exception, another exception occurred:\n\n";
  expect_all({{"a tracker's pipe", "done\n" + caught("OSError: handle is closed", thread), ""},
              {"its own error", caught("Exception: gone", thread) + uncaught("KeyboardInterrupt"),
               "scheduler.stopped"},
              {"a thread beside the main one",
               caught("", thread) + caught("  File \"/w/a.py\", line 1, in <module>\nKeyError: 'x'", thread),
               "user.error"},
              {"a named error", caught(out_of_memory, thread), "memory.gpu-oom"},
              {"the user's thread", caught("  File \"/w/feed.py\", line 2, in feed\nKeyError: 'x'", thread),
               "user.error"},
              {"workers ended at exit",
               uncaught("ValueError: bad shape") + chained +
                   uncaught("RuntimeError: DataLoader worker (pid 7) is killed by signal: Terminated.",
                            "/env/lib/python3.11/multiprocessing/util.py\", line 3, in _exit_function"),
               "user.error", "bad shape"}});
}

TEST(SavedLog, WhatFollowsAFailureDoesNotHideIt) {
  const std::string bars = "  0%|   | 0/90 [00:11<?, ?it/s]\nEpoch 0:  0%|   | 0/3 [00:11<?, ?it/s]\n";
  expect_all(
      {{"bars that close, and the script's goodbye", uncaught(out_of_memory) + bars + "Job completed\n",
        "memory.gpu-oom"},
       {"but a caught error may be outlived so", caught(out_of_memory) + bars + "Training complete\n", ""},
       {"a table", "Execution failed with error code 1\n" + repeated("| GPU {} is not in use | 0MiB |\n", 16),
        "unknown"},
       {"headings", "Error executing process > 'align'\n" + repeated("Command output:\n  none {}\n", 8),
        "unknown", "align"},
       {"no goodbye", "Error: no input\nTip: see the complete output\n", "unknown", "no input"},
       {"a later command",
        "Aborted (core dumped)\n" + repeated("[ {}] libc.so.6\n", 25) + "Usage: stats -j JOB\n",
        "process.crashed", "aborted"},
       {"srun ends the step",
        "srun: error: n1: task 2: Aborted (core dumped)\n"
        "slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 2026-03-01T10:00:00 ***\n"
        "srun: error: n1: tasks 0-1: Killed\n",
        "process.crashed", "aborted", 2}});
}

TEST(SavedLog, AnExceptionThatAToolOrAWarningOnlyQuotesIsNoFailure) {
  const std::string conda = "CondaError: Run 'conda init' before 'conda activate'\n";
  expect_all(
      {{"conda", conda + "a.py:3: UserWarning: slow\n", ""},
       {"a warning", "Warning: the proposal is rejected because of this:  \nValueError: scale is 0\n", ""},
       {"nor a failure", "INFO: the job failed with:\nValueError: scale is 0\n", "user.error"},
       {"but not an error", "The run ends because of this:\nValueError: scale is 0\n", "user.error"}});
  const Finding cause = diagnose_saved(conda + uncaught("ModuleNotFoundError: No module named 'timm'")).first;
  EXPECT_TRUE(contains(join(cause.notes, " "), "`conda activate` failed"));
}

TEST(SavedLog, SrunsTaskIsNoRankWhereItIsMpichsProxy) {
  const Finding cause = diagnose_saved(
                            "=   PID 32 RUNNING AT node1\n=   EXIT CODE: 9\n"
                            "YOUR APPLICATION TERMINATED WITH THE EXIT STRING: Killed (signal 9)\n"
                            "srun: error: node0: task 0: Exited with exit code 7\n")
                            .first;
  EXPECT_EQ(std::tuple(cause.cause, cause.host), std::tuple("process.crashed", "node1"));
  EXPECT_EQ(cause.rank, std::nullopt);
}

TEST(SavedLog, AJobOutlivesErrorsInMoreWaysThanBySteps) {
  const std::string habit = caught("ValueError: bad sample") + repeated("step {} loss 1.5\n", 400);
  const std::string bar = " 0%|   | 0/9 [00:00<?]\r" + repeated("11%|#  | {}/9 [00:01<00:09]\r", 5);
  expect_all(
      {{"as often before",
        habit + habit + caught("ValueError: bad sample") + repeated("batch of {} is ready\n", 12), ""},
       {"but not another", habit + habit + caught("KeyError: 'lr'") + repeated("batch of {} is ready\n", 12),
        "user.error"},
       {"a tool's message", "CommandNotFoundError: run conda init\n" + repeated("+ export A={}\n", 200), ""},
       {"and gives up later",
        "CondaError: run conda init\n" + repeated("package {} is installed\n", 30) +
            "srun: fatal: two options clash\n",
        "unknown", "two options"},
       {"the next program's bar", uncaught("KeyboardInterrupt") + bar, ""},
       {"a sweep's next trial",
        caught(out_of_memory) +
            "wandb: Agent Starting Run: x1 with config:\nrun.sh: line 2: 77 Killed   python a.py\n",
        "process.crashed"},
       {"a new start",
        "data is ready\n" + uncaught("KeyError: 'a'") +
            "nohup: ignoring input\nreading the data\nbuilding the model\n",
        ""}});
}

TEST(SavedLog, ChoresAndErrorsBeforeAResultAreNoLastWords) {
  std::string habit;
  for (std::size_t length = 1; length < 150; ++length)
    habit += fmt::format("Parse Error: no such molecule: {}\n", std::string(length, 'C'));
  const std::string worker = uncaught("RuntimeError: DataLoader worker (pid(s) 7) exited unexpectedly");
  expect_all(
      {{"a tracker", "wandb: ERROR Error while calling W&B API: timed out\n", ""},
       {"Slurm", "slurmstepd: error: rmdir(/var/spool/job7): Read-only file system\n", ""},
       {"a clean-up", "rm: cannot remove 'tmp': No such file or directory\n", ""},
       {"a habit", habit, ""},
       {"a result", "Error: no viewer for this image\nFigure saved in out.png\n", ""},
       {"a script's goodbye", "Error: the solver has diverged\nJob finished\n", "unknown"},
       {"a later run's steps", uncaught("KeyboardInterrupt") + repeated("iter {}\n", 30), ""},
       {"a later run's error", worker + "reading the data\n" + uncaught(out_of_memory), "memory.gpu-oom"}});
}

TEST(SavedLog, ALossThatStaysNanIsAFailure) {
  const std::string sound = repeated("step {} loss: 2.5 val_loss: nan\n", 500);
  const std::string nan = repeated("step {} loss: nan\n", 500);
  expect_all({{"to the end", sound + nan + "Training finished\n", "training.diverged"},
              {"for a while", nan + sound, ""},
              {"just once", sound + "step 501 loss: nan\n", ""},
              {"before a bug", nan + uncaught("KeyError: 'best'"), "user.error"}});
  EXPECT_EQ(diagnose_saved(sound + nan).first.evidence.at(0).line, 501U);
}

TEST(SavedLog, AStopOrACrashIsQuotedFirstAndLast) {
  const Finding cause =
      diagnose_saved(repeated("job.sh: line {}: 42 Segmentation fault      ./solve\n", 3)).first;
  ASSERT_EQ(cause.evidence.size(), 2U);
  EXPECT_EQ(cause.evidence[1].line, 3U);
  expect_all(
      {{"DeepSpeed", "[INFO] [launch.py:3:sigkill_handler] Main process received SIGINT, exiting\n",
        "scheduler.stopped"},
       {"one rank's Ctrl-C",
        uncaught("KeyboardInterrupt") +
            "ERROR:api:failed (exitcode: -2) local_rank: 1 (pid: 7) of binary: python\n"
            "Root Cause (first observed failure):\n  host      : n1\n  rank      : 1 (local_rank: 1)\n  "
            "exitcode  : -2 (pid: 7)\n",
        "scheduler.stopped", "", 1},
       {"Cray's launcher", "n1: rank 5 died from signal 11\nn0: rank 0 died from signal 15\n",
        "process.crashed", "", 5},
       {"a timeout while the late rank goes on",
        "terminate called after throwing an instance of 'std::runtime_error'\n"
        "  what():  [Rank 2] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=2, "
        "OpType=ALLREDUCE, Timeout(ms)=9) ran for 10 milliseconds before timing out.\n" +
            repeated("batch {} is tokenized\n", 30),
        "hang.collective"},
       {"a bare message", "INFO - 'Model' object has no attribute 'query'\n", "user.error", "no attribute"}});
}

TEST(SavedLog, TheEvidenceHasTheLineThatSaysMost) {
  const Fields lines{
      {uncaught("DistBackendError: NCCL error in: a.hpp:3, internal error - please report this "
                "issue\nncclInternalError: Internal check failed.\nLast error:\nwrong type 4 != 3"),
       "wrong type"},
      {"run.sh: illegal option -- G\n\nUsage: run.sh [-R]\n", "illegal option"},
      {"tee: out: Disk quota exceeded\nslurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-01-02T03:04:05 "
       "***\n",
       "CANCELLED"},
      {repeated("slurmstepd: error: Detected 1 oom_kill event in StepId={}.batch.\n", 9), "StepId=9"}};
  for (const auto& [log, words] : lines) {
    const auto has_words = [part = words](const Evidence& line) { return contains(line.text, part); };
    EXPECT_TRUE(std::ranges::any_of(diagnose_saved(log).first.evidence, has_words)) << words;
  }
}

TEST(SavedLog, FootersAreBelieved) {
  const std::string error = "RuntimeError: the cache is locked\n";
  expect_all({
      {"LSF", error + lsf_report("Successfully completed."), ""},
      {"LSF on top", lsf_report("Successfully completed.", "follows:") + error, ""},
      {"PBS", error + "   Exit Status:        0\n", ""},
      {"seff", error + "State: COMPLETED (exit code 0)\n", ""},
      {"Kubernetes", error + "      Reason:       Completed\n      Exit Code:    0\n", ""},
      {"PBS, failed", "step 1\n   Exit Status:        2\n", "unknown", "status 2"},
      {"PBS, killed", "step 1\nExit_status = 265\n", "process.crashed", "SIGKILL"},
      {"seff, failed", "step 1\nState: FAILED (exit code 4)\n", "unknown", "status 4"},
      {"a time limit", "step 1\n   JobState=TIMEOUT Reason=TimeLimit\n", "scheduler.stopped", "time limit"},
      {"a node", "step 1\nState: NODE_FAIL (exit code 0)\n", "node.lost"},
      {"a script that hides its launcher's status",
       error + "srun: error: n1: task 0: Exited with exit code 1\nState: COMPLETED (exit code 0)\n",
       "user.error", "locked", 0},
  });
}

TEST(SavedLog, OneThatJustStopsShowsItsLastProgress) {
  const LogEnd stops = diagnose_saved(repeated("step {}/900 loss 0.5\n", 40) + "reading a shard\n").second;
  EXPECT_FALSE(stops.has_finished);
  EXPECT_EQ(stops.line.text, "step 40/900 loss 0.5");
  EXPECT_TRUE(diagnose_saved(repeated("step {}/40 loss 0.5\n", 40)).second.has_finished);
  EXPECT_TRUE(diagnose_saved("step 1\nTotal wall time: 0:01:00\n").second.has_finished);
}

TEST(SavedLog, WrappersGiveWayToTheRealMessage) {
  const std::string in_worker =
      "Original Traceback (most recent call last):\n  File \"/w/data.py\", line 7, in get\n    x\nKeyError: "
      "'label'\n";
  const std::string loader =
      uncaught("KeyError: Caught KeyError in DataLoader worker process 0.") + in_worker;
  EXPECT_EQ(diagnose_saved(loader).first.frame, "/w/data.py:7 in get");
  expect_all({
      {"Ray",
       uncaught("ray.exceptions.RayTaskError(ValueError): ray::f() (pid=7, ip=10.0.0.1)") +
           "  File \"/w/a.py\", line 5, in f\n    g()\nValueError: bad shard\n",
       "user.error", "ValueError: bad shard"},
      {"TensorFlow",
       uncaught("errors_impl.NotFoundError: 2 root error(s) found.") +
           "  (0) NOT_FOUND:  a.jpg; No such file\n",
       "user.error", "NotFoundError: NOT_FOUND:  a.jpg"},
      {"TorchScript",
       uncaught("RuntimeError: The following operation failed in the TorchScript interpreter.") +
           repeated("Traceback of TorchScript, form {} (most recent call last):\n  File \"a.py\", line 1, in "
                    "f\n    x = y\n\n",
                    2) +
           out_of_memory,
       "memory.gpu-oom"},
      {"pydantic",
       uncaught("pydantic_core.ValidationError: 1 validation error for Config") +
           "lr\n  Input should be a valid number\n",
       "user.error", "lr: Input should be a valid number"},
      {"JAX",
       uncaught("ValueError: bad sample") + "E0301 10:00:00.1   77 coordination_service.cc:1] Shutdown "
                                            "barrier in coordination service has failed:\n"
                                            "DEADLINE_EXCEEDED: Barrier timed out. Id: Shutdown::1::0.\nThe "
                                            "first task at the barrier: 3. Some timed out task names:\n",
       "user.error", "bad sample", 3},
  });
  EXPECT_EQ(diagnose_saved(loader).first.summary, "KeyError: 'label'");
  EXPECT_EQ(diagnose_saved("Error executing job with overrides: ['lr=9']\n" + uncaught("KeyError: 'a'") +
                           "    full_key: model.depth\n")
                .first.notes,
            Strings({"Hydra ran the failed job with the overrides ['lr=9']",
                     "the key in the configuration is model.depth"}));
}

TEST(SavedLog, LaunchersNameTheRankAndHost) {
  const std::string error = "Error: cannot open mesh.dat\n";
  const auto intel = [](int rank, const char* signal) {
    return fmt::format(
        "=====\n=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES\n=   RANK {} PID 9 RUNNING AT "
        "n{}\n=   KILLED BY SIGNAL: {}\n=====\n",
        rank, rank, signal);
  };
  const std::tuple<std::string, std::optional<int>, const char*> cases[] = {
      {error + "srun: error: n2: task 5: Exited with exit code 1\nslurmstepd: error: *** STEP 7.0 ON n1 "
               "CANCELLED AT 2026-03-01T10:00:00 ***\n",
       5, "n2"},
      {error + "  Process name: [[41,1],2]\n  Exit code:    1\n", 2, ""},
      {error + "application called MPI_Abort(MPI_COMM_WORLD, 1) - process 3\n", 3, ""},
      {"Segmentation fault\nmpirun noticed that process rank 4 with PID 0 on node n3 exited on signal 11 "
       "(Segmentation fault).\n",
       4, "n3"},
      {intel(0, "9 (Killed)") + intel(1, "11 (Segmentation fault)") + intel(2, "9 (Killed)"), 1, "n1"},
      {"slurmstepd: error: Detected 1 oom_kill event in StepId=7.0.\nsrun: error: n5: task 6: Out Of "
       "Memory\n",
       6, "n5"},
      // DeepSpeed shows its last rank's command, and srun's task is DeepSpeed itself.
      {"n4: KeyError: 'a'\n[ERROR] [launch.py:1:sigkill_handler] ['python', '--local_rank=7'] exits with "
       "return code = 1\n"
       "srun: error: n4: task 0: Exited with exit code 1\n",
       std::nullopt, "n4"},
  };
  for (const auto& [log, rank, host] : cases) {
    const Finding cause = diagnose_saved(log).first;
    EXPECT_EQ(std::tie(cause.rank, cause.host), std::tuple(rank, std::string(host))) << log;
    EXPECT_NE(cause.cause, "scheduler.stopped") << log;
  }
}

TEST(SavedLog, ABareErrorMeansWhatItsFramesSay) {
  const std::string in_load = "/e/site-packages/torch/serialization.py\", line 1, in _legacy_load";
  expect_all({
      {"torch.load", uncaught("EOFError", in_load), "checkpoint.damaged"},
      {"a seek in torch.load", uncaught("OSError: [Errno 22] Invalid argument", in_load),
       "checkpoint.damaged"},
      {"a pipe", uncaught("EOFError", "/e/lib/python3.12/multiprocessing/connection.py\", line 1, in _recv"),
       "network.connection-lost"},
      {"elsewhere", uncaught("EOFError"), "user.error"},
      {"a stale handle", uncaught("OSError: [Errno 116] Stale file handle"), "storage.unavailable"},
      {"clean-up",
       "Traceback (most recent call last):\n  File \"/e/lib/python3.12/multiprocessing/util.py\", line 1, in "
       "_run_finalizers\n"
       "OSError: [Errno 16] Device or resource busy\n",
       ""},
  });
}

TEST(SavedLog, AdviceIsForTheStackThatTheLogShows) {
  const auto advice = [](const std::string& log) {
    return to_lower(join(diagnose_saved(log).first.advice, " "));
  };
  EXPECT_TRUE(contains(advice("python train.py\nSegmentation fault (core dumped)\n"), "faulthandler"));
  for (const char* log : {"./solve\nSegmentation fault (core dumped)\n",
                          "CUDA error: an illegal memory access was encountered\n"}) {
    EXPECT_FALSE(advice(log).empty() || contains(advice(log), "python") || contains(advice(log), "torch"))
        << log;
  }
  EXPECT_FALSE(contains(advice("[mpiexec@n1] match_arg (args.c:1): unrecognized argument ppx\n"), "ssh"));
  EXPECT_EQ(advice(uncaught("KeyError: 'a'")), "");
}

TEST(SavedLog, AnyCollectorsPrefixIsLearned) {
  const std::string log = repeated("step {} loss 0.5\n", 6) +
                          "[rank0]: RuntimeError: Connection reset by peer\n" +
                          replace_all("[rank1]: " + uncaught("KeyError: 'label'"), "\n", "\n[rank1]: ");
  for (const char* format :
       {"Mar 01 10:00:{:02} n7 python[42]: ", "trainer-{} | ", "2026-03-01T10:00:{:02}.1Z stderr F ",
        "build\tRun it\t2026-03-01T10:00:{:02}Z ", "<{}> pod/a-7f9 >> ", "17722{}.5 job/algo-1 "}) {
    std::string collected;
    int number = 0;
    for (const auto& line : split(log, '\n'))
      collected += fmt::format(fmt::runtime(format), ++number) + line + "\n";
    const Finding cause = diagnose_saved(collected).first;
    EXPECT_EQ(std::tie(cause.summary, cause.rank, cause.frame),
              std::tuple("KeyError: 'label'", 1, "/w/train.py:4 in f"))
        << format;
  }
}

TEST(SavedLog, AJobsOwnProgressIsNoPrefix) {
  std::string log = "KeyError: 'label'\n";
  for (int step = 0; step < 9; ++step) log += fmt::format("step {}/900\n", step);
  EXPECT_EQ(diagnose_saved(log).first.cause, "");
}

TEST(SavedLog, SpawnNamesTheRankOfAnErrorThatWasPrintedBefore) {
  const std::string error =
      "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nValueError: bad shape\n";
  const std::string again =
      "torch.multiprocessing.spawn.ProcessRaisedException: \n\n"
      "-- Process 2 terminated with the following error:\n";
  EXPECT_EQ(diagnose_saved(error + again + error).first.rank, 2);
}

TEST(SavedLog, AWrappedLineKeepsItsCause) {
  const std::string line =
      "RuntimeError: [enforce fail at third_party/gloo/device.cc:84] ifa != nullptr. Unable to find address "
      "for: eth9";
  for (const std::string& wrapped :
       {line.substr(0, 80) + "\n" + line.substr(80), replace_all(line, " Unable", "\nUnable"),
        line.substr(0, 100) + "\n" + line.substr(100),
        "[rank1]: " + line.substr(0, 91) + "\n" + line.substr(91),
        "[rank1]: " + replace_all(line, " Unable", "\n[rank1]: Unable")}) {
    EXPECT_EQ(diagnose_saved(wrapped + "\n").first.cause, "rendezvous.bad-address") << wrapped;
  }
}

}  // namespace gpurun
