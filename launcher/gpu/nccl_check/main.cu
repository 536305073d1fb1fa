// Runs a kernel and an NCCL all-reduce on every visible GPU, checks the sums, and prints `key=value` lines.

#include <cuda_runtime.h>
#include <nccl.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "../probe/library.hpp"

namespace gpurun::probe {
namespace {

constexpr std::size_t element_count = std::size_t{16} << 20U;
constexpr int rounds = 10;

/// Small whole numbers, so that every order of adding them gives the same float.
__host__ __device__ float element(int rank, std::size_t index) {
  return static_cast<float>((rank + 1) * (index % 7 + 1));
}

__global__ void fill(float* values, int rank) {
  const std::size_t index = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < element_count) values[index] = element(rank, index);
}

[[noreturn]] void fail(const std::string& cause, const std::string& what) {
  tell("failure", cause + " " + what);
  _exit(1);
}

void require(cudaError_t error, int device) {
  if (error == cudaSuccess) return;
  const char* const cause = error == cudaErrorNoKernelImageForDevice ? "arch.mismatch"
                            : error == cudaErrorDevicesUnavailable   ? "devices.busy"
                            : error == cudaErrorMemoryAllocation     ? "memory.gpu-oom"
                            : error == cudaErrorNoDevice             ? "devices.none-visible"
                            : device < 0                             ? "driver.mismatch"
                                                                     : "hardware.gpu";
  fail(cause, (device < 0 ? "CUDA: " : "cuda:" + std::to_string(device) + ": ") + cudaGetErrorString(error));
}

void require(ncclResult_t result) {
  if (result != ncclSuccess) fail("nccl.transport", "NCCL failed with error " + std::to_string(result));
}

struct Rank {
  float* input = nullptr;
  float* sums = nullptr;
  cudaStream_t stream = nullptr;
};

Rank prepare(int device) {
  tell("step", "a kernel on cuda:" + std::to_string(device));
  Rank rank;
  require(cudaSetDevice(device), device);
  require(cudaMalloc(&rank.input, element_count * sizeof(float)), device);
  require(cudaMalloc(&rank.sums, element_count * sizeof(float)), device);
  require(cudaStreamCreate(&rank.stream), device);
  fill<<<element_count / 256, 256, 0, rank.stream>>>(rank.input, device);
  require(cudaGetLastError(), device);
  require(cudaStreamSynchronize(rank.stream), device);
  return rank;
}

void all_reduce(const Library& nccl, const std::vector<Rank>& ranks,
                const std::vector<ncclComm_t>& communicators) {
  require(GPURUN_CALL(nccl, ncclGroupStart));
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    require(GPURUN_CALL(nccl, ncclAllReduce, ranks[i].input, ranks[i].sums, element_count, ncclFloat, ncclSum,
                        communicators[i], ranks[i].stream));
  }
  require(GPURUN_CALL(nccl, ncclGroupEnd));
  for (int device = 0; device < static_cast<int>(ranks.size()); ++device) {
    require(cudaSetDevice(device), device);
    require(cudaStreamSynchronize(ranks[device].stream), device);
  }
}

void check_sums(const Rank& rank, int device, int count) {
  std::vector<float> sums(element_count);
  require(cudaSetDevice(device), device);
  require(cudaMemcpy(sums.data(), rank.sums, element_count * sizeof(float), cudaMemcpyDeviceToHost), device);
  for (std::size_t index = 0; index < element_count; ++index) {
    if (sums[index] != element(0, index) * static_cast<float>(count * (count + 1) / 2)) {
      fail("hardware.gpu",
           "cuda:" + std::to_string(device) + " got a wrong sum at element " + std::to_string(index));
    }
  }
}

void run() {
  const Library nccl("libnccl.so.2");
  if (!nccl) fail("library.mismatch", "libnccl.so.2 is not on the library path");
  tell("step", "NCCL's choice of a network interface");
  ncclUniqueId id;
  require(GPURUN_CALL(nccl, ncclGetUniqueId, &id));

  int count = 0;
  require(cudaGetDeviceCount(&count), -1);
  std::vector<Rank> ranks;
  for (int device = 0; device < count; ++device) ranks.push_back(prepare(device));
  tell("step", "NCCL's connections between the GPUs");
  std::vector<ncclComm_t> communicators(ranks.size());
  require(GPURUN_CALL(nccl, ncclCommInitAll, communicators.data(), count, nullptr));
  tell("step", "the all-reduce");
  all_reduce(nccl, ranks, communicators);
  const auto started = std::chrono::steady_clock::now();
  for (int round = 0; round < rounds; ++round) all_reduce(nccl, ranks, communicators);
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  for (int device = 0; device < count; ++device) check_sums(ranks[device], device, count);
  const auto gigabytes_per_second =
      static_cast<long long>(rounds * element_count * sizeof(float) / seconds / 1e9 + 0.5);
  tell("passed", "right sums on " + std::to_string(count) + " GPUs, " + std::to_string(gigabytes_per_second) +
                     " GB/s of input reduced");
}

}  // namespace
}  // namespace gpurun::probe

int main() {
  gpurun::probe::run();
  _exit(0);
}
