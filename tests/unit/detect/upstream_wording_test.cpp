#include <gtest/gtest.h>

#include "shipped_rules.hpp"

namespace gpurun {

// Each line is made from a format string of NCCL 2.30.7, Slurm 26.11, PRRTE, PyTorch 2.13 or Accelerate 1.16.
TEST(UpstreamWording, GivesTheCauseAndItsRemedy) {
  const std::string warn = "n1:7:9 [0] ";
  const std::string system_error =
      "\nDistBackendError: NCCL error in: a.cpp:1, unhandled system error, NCCL version 2.30.7\n";
  const std::string invalid = "NCCL WARN Cuda failure 1 'invalid argument'" + system_error;
  const std::string stamp = "ON n1 CANCELLED AT 2026-03-01T10:00:00";
  const std::tuple<std::string, const char*, const char*> cases[] = {
      {warn + "transport/p2p.cc:280 (ncclP2pImportShareableBuffer) " + invalid, "nccl.transport",
       "nccl-no-p2p"},
      {warn + "transport/nvls.cc:90 (nvlsGroupBindMem) " + invalid, "nccl.transport", "nccl-no-nvls"},
      {warn + "include/alloc.h:101 (ncclCuMemHostAllocDebug) " + invalid, "nccl.transport",
       "nccl-no-cumem-host"},
      {warn + "include/alloc.h:318 " + invalid, "nccl.transport", "inside NCCL: invalid argument"},
      {"NCCL WARN ncclOsSocketStartConnect: connect to 10.0.0.2<4711> failed : No route to host" +
           system_error,
       "nccl.transport", "connect to 10.0.0.2"},
      {"NCCL WARN ncclOsSocketPollConnect: connect to 10.0.0.2<4711> returned Connection refused, exceeded "
       "error retry count after 35 attempts" +
           system_error,
       "nccl.transport", "connect to 10.0.0.2"},
      {"NCCL WARN Bootstrap Root : mismatch in info from procs, nranks 4 vs 8, nroots 1 vs 1\n",
       "rendezvous.bad-rank", "world size"},
      {"NCCL WARN ncclOsSocketTryAccept: Accept failed: Too many open files" + system_error, "user.error",
       "ulimit -n"},
      {"NCCL WARN Error: failed to create shared memory file /dev/shm/nccl-a, error Permission denied (13)" +
           system_error,
       "memory.shm", "nccl-no-shm"},
      {"NCCL WARN Failed to open libnvidia-ml.so.1: no such file" + system_error, "library.mismatch",
       "utility"},
      {"NCCL WARN nvmlDeviceGetHandleByIndex(3) failed: Unknown Error" + system_error, "hardware.gpu",
       "GPU 3"},
      {"NCCL WARN NET/IB: Got CQE with error (devIndex=0, req=0x1, comm=0x2 (send), wr_id=1, qp_num=2)\n"
       "NCCL WARN NET/IB: Got completion from peer 10.0.0.2<4711> with status=IBV_WC_RETRY_EXC_ERR(12) "
       "opcode=IBV_WC_SEND(0)\n",
       "nccl.transport", "nccl-ib-timeout"},
      {"DistBackendError: NCCL error in: a.cpp:1, unhandled cuda error\nLast error:\nCuda failure 401 'the "
       "operation cannot be performed'\n",
       "nccl.transport", "the operation cannot be performed"},
      {"srun: error: n1: task 2: Exited with exit code 3\nsrun: Terminating StepId=7.0\nslurmstepd: error: "
       "*** STEP 7.0 " +
           stamp + " ***\n",
       "unknown", "status 3"},
      {"slurmstepd: error: *** STEP 7.0 " + stamp + " DUE TO TASK FAILURE ***\n", "unknown", "a task failed"},
      {"slurmstepd: error: *** JOB 7 ON n1 FAILED (non-zero exit code or other failure mode) ***\n",
       "unknown", "a task failed"},
      {"srun: error: Unable to create step for job 7: Invalid generic resource (gres) specification\n",
       "mpi.launch", "`sinfo -o"},
      {"srun: error: Unable to allocate resources: Invalid partition name specified\n", "mpi.launch",
       "refused to start it: Invalid partition"},
      {"srun: error: Task launch for StepId=7.0 failed on node n1: Unable to satisfy cpu bind request\n",
       "mpi.launch", "--cpu-bind"},
      {"srun: fatal: cpus-per-task set by two different environment variables A=4 != B=8\n", "mpi.launch",
       "unset one"},
      {"prterun noticed that process rank 3 with PID 42 on node n2 exited on\nsignal 9 (Killed).\n",
       "process.crashed", "rank 3 died of signal 9"},
      {"A daemon died unexpectedly while attempting to launch\n", "mpi.launch", "daemon"},
      {"ValueError: device_id cuda:3 is out of range. Please use a device index less than 2\n",
       "devices.invalid-ordinal", "GPU"},
      {"DistBackendError: Attempt to perform collective on tensor not on device passed to "
       "init_process_group\n",
       "backend.device-mismatch", "device_id"},
      {"ConnectionError: Tried to launch distributed communication on port `29500`, but another process is "
       "utilizing it.\n",
       "rendezvous.port-in-use", "port 29500"},
      {"NVRM: Xid (PCI:0000:07:00): 158, timeout error waiting for a flush\n", "hardware.gpu", "Xid 158"},
      {"NVRM: Xid (PCI:0000:07:00): 154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 "
       "(None)\n",
       "", ""},
  };
  for (const auto& [log, id, words] : cases) {
    const Finding cause = diagnose_saved(log).first;
    std::string said = cause.summary + join(cause.advice, " ");
    for (const Correction& correction : cause.corrections) said += correction.id;
    EXPECT_EQ(cause.cause, id) << log;
    EXPECT_TRUE(contains(said, words)) << log << said;
  }
}

TEST(UpstreamWording, TheAllocatorsSettingGoesIntoTheVariableThatIsInUse) {
  const auto rule = std::ranges::find_if(shipped_rules(), [](const Rule& one) {
    return !one.corrections.empty() && one.corrections[0].correction.id == "allocator";
  });
  const auto edits = [&](const Fields& env) {
    return rule->to_finding(rule->matches[0], env).corrections.at(0).env;
  };
  EXPECT_EQ(edits({}), (EnvironmentEdits{{"PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True"}}));
  EXPECT_EQ(edits({{"PYTORCH_ALLOC_CONF", "a:1"}}),
            (EnvironmentEdits{{"PYTORCH_ALLOC_CONF", "a:1,expandable_segments:True"}}));
}

}  // namespace gpurun
