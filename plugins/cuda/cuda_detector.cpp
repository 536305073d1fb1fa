#include "cuda_detector.hpp"

#include <fmt/format.h>

namespace gpurun::cuda {

void CudaDetector::on_event(const plugin::Event& event) {
  if (event.is_record("exception") && !event.field("set_device").empty()) {
    exceptions_.try_emplace(event.rank, event).first->second.fields.erase("text");
  }
  if (event.kind != GPURUN_EVENT_CAUSE) return;
  if (event.field("cause") == "cuda.illegal-access") explain_illegal_access(event);
  if (event.field("cause") != "devices.none-visible") return;
  if (const std::string release = host_.fact("jetson.release"); !release.empty()) {
    host_.emit(
        {.cause = "devices.none-visible",
         .notes = {"this is a Jetson: " + release},
         .advice = {
             "on a Jetson the PyTorch build must match the JetPack release: install NVIDIA's build for it"}});
  }
}

void CudaDetector::explain_illegal_access(const plugin::Event& cause) {
  const auto known = exceptions_.find(cause.rank);
  if (known == exceptions_.end()) return;
  const plugin::Event& record = known->second;
  if (!record.field("pycuda").empty()) {
    return host_.emit(
        {.cause = "cuda.context",
         .summary = "an illegal access, with pycuda.autoinit's own CUDA context beside PyTorch's",
         .advice = {"use the primary context: replace pycuda.autoinit with "
                    "pycuda.driver.Device(i).retain_primary_context()"}});
  }
  const std::string device = record.field("set_device");
  host_.emit({.cause = "cuda.illegal-access",
              .notes = {device == "never"
                            ? "this rank never called torch.cuda.set_device, so custom kernels ran on cuda:0"
                            : fmt::format("this rank did call torch.cuda.set_device({})", device)}});
}

}  // namespace gpurun::cuda
