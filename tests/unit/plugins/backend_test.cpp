#include <gtest/gtest.h>

#include "backend/backend_detector.hpp"
#include "cuda/cuda_detector.hpp"
#include "fake_host.hpp"

namespace gpurun {

TEST(BackendDetector, GlooIsNeutralOnlyWhereItTakesNoWorkFromAGpu) {
  const struct {
    const char* story;
    const char* asked;
    const char* built_in;
    const char* gpu_build;
    const char* granted;
    const char* cause;
    int risk;
  } cases[] = {
      {"a laptop", "nccl", "gloo", "", "0", "backend.unavailable", GPURUN_CLASS_NEUTRAL},
      {"a CPU build on a GPU node", "nccl", "gloo", "", "1", "backend.unavailable",
       GPURUN_CLASS_CHANGES_RESULTS},
      {"a CUDA build with no GPU, in new words", "cpu:gloo,cuda:nccl", "gloo,nccl", "13.0", "0", "user.error",
       GPURUN_CLASS_CHANGES_RESULTS},
      {"a broken driver", "nccl", "gloo,nccl", "13.0", "1", "backend.unavailable",
       GPURUN_CLASS_CHANGES_RESULTS},
      {"no MPI on a GPU node", "mpi", "gloo,nccl", "13.0", "1", "backend.unavailable", GPURUN_CLASS_NEUTRAL},
      {"another error in the call", "gloo", "gloo", "", "0", "user.error", -1},
  };
  using Backend = Simulation<backend::BackendDetector>;
  for (const auto& c : cases) {
    Backend job(Backend::Fields{{"gpu.granted", c.granted}});
    job.record("init", 0, 0, {{"backend", c.asked}, {"backends", c.built_in}, {"gpu_build", c.gpu_build}});
    job.record("init_failed", 0, 0, {{"error", "RuntimeError: no"}});
    job.cause("RuntimeError: no", {{"cause", c.cause}});
    EXPECT_EQ(job.findings.empty() ? -1 : static_cast<int>(job.findings[0].corrections.at(0).risk), c.risk)
        << c.story;
  }
}

TEST(BackendDetector, WithoutTheAgentTheMessageTellsTheBuild) {
  const auto risk_for = [](const std::string& message) {
    Simulation<backend::BackendDetector> job;
    job.cause(message, {{"cause", "backend.unavailable"}, {"backend", "NCCL"}});
    return job.findings.at(0).corrections.at(0).risk;
  };
  EXPECT_EQ(risk_for("Distributed package doesn't have NCCL built in"), GPURUN_CLASS_NEUTRAL);
  EXPECT_EQ(risk_for("ProcessGroupNCCL is only supported with GPUs, no GPUs found!"),
            GPURUN_CLASS_CHANGES_RESULTS);
}

TEST(CudaDetector, AJetsonWithoutAGpuNeedsTheBuildForItsJetPack) {
  using Cuda = Simulation<cuda::CudaDetector>;
  Cuda job(Cuda::Fields{{"jetson.release", "# R36 (release)"}});
  job.cause("no GPU", {{"cause", "devices.none-visible"}});
  EXPECT_NE(job.findings.at(0).advice.at(0).find("JetPack"), std::string::npos);
}

}  // namespace gpurun
