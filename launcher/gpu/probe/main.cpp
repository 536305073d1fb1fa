// Prints what the driver says about this machine's GPUs, or with --watch the Xids that it reports from
// now on, as `key=value` lines. It creates no context, so it never takes a GPU that is in exclusive mode.

#include <cuda.h>
#include <fcntl.h>
#include <nvml.h>
#include <sys/prctl.h>
#if __has_include(<nccl.h>) && __has_include(<crt/host_config.h>)  // NCCL's header needs the compiler's.
#include <nccl.h>
#endif

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string_view>
#include <vector>

#include "library.hpp"

namespace gpurun::probe {
namespace {

std::string uuid_of(const Library& nvml, nvmlDevice_t device) {
  std::array<char, NVML_DEVICE_UUID_V2_BUFFER_SIZE> uuid{};
  GPURUN_CALL(nvml, nvmlDeviceGetUUID, device, uuid.data(), NVML_DEVICE_UUID_V2_BUFFER_SIZE);
  return uuid.data();
}

/// It holds a GPU on behalf of everyone.
bool is_mps_server(unsigned pid) {
  std::string name;
  std::ifstream("/proc/" + std::to_string(pid) + "/comm") >> name;
  return name.starts_with("nvidia-cuda-mps");
}

/// 0 if the driver asks for none, or is too old to say.
unsigned recovery_action(const Library& nvml, nvmlDevice_t device) {
  constexpr unsigned field = 230;  // NVML_FI_DEV_GET_GPU_RECOVERY_ACTION, which older headers lack.
  nvmlFieldValue_t recovery{.fieldId = field};
  const bool is_known = GPURUN_CALL(nvml, nvmlDeviceGetFieldValues, device, 1, &recovery) == NVML_SUCCESS &&
                        recovery.nvmlReturn == NVML_SUCCESS;
  return is_known ? recovery.value.uiVal : 0;
}

void tell_health(const Library& nvml, nvmlDevice_t device) {
  unsigned long long errors = 0;
  const nvmlReturn_t counted = GPURUN_CALL(nvml, nvmlDeviceGetTotalEccErrors, device,
                                           NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC, &errors);
  // The driver may notice this only now.
  if (counted == NVML_ERROR_GPU_IS_LOST) return tell("fault", "it has fallen off the bus");
  if (counted == NVML_SUCCESS && errors > 0) {
    // The count also has the errors that were contained, after which the GPU goes on.
    tell("warning", std::to_string(errors) + " uncorrectable ECC errors since the last reset");
  }
  std::array<unsigned, 4> rows{};
  if (GPURUN_CALL(nvml, nvmlDeviceGetRemappedRows, device, rows.data(), &rows[1], &rows[2], &rows[3]) ==
          NVML_SUCCESS &&
      rows[3] != 0) {
    tell("fault", "a bad memory row could not be remapped");
  }
  constexpr unsigned reboot = 2;
  if (const unsigned action = recovery_action(nvml, device); action != 0)
    tell("fault", action == reboot ? "the driver asks for a reboot" : "the driver asks for a reset");
}

/// Those that this process may use.
void tell_mig_instances(const Library& nvml, nvmlDevice_t device) {
  unsigned count = 0;
  GPURUN_CALL(nvml, nvmlDeviceGetMaxMigDeviceCount, device, &count);
  for (unsigned index = 0; index < count; ++index) {
    nvmlDevice_t instance{};
    unsigned id = 0;
    if (GPURUN_CALL(nvml, nvmlDeviceGetMigDeviceHandleByIndex, device, index, &instance) == NVML_SUCCESS &&
        GPURUN_CALL(nvml, nvmlDeviceGetGpuInstanceId, instance, &id) == NVML_SUCCESS)
      tell("instance", std::to_string(id) + " " + uuid_of(nvml, instance));
  }
}

void tell_identity(const Library& nvml, nvmlDevice_t device) {
  tell("gpu", uuid_of(nvml, device));
  std::array<char, NVML_DEVICE_NAME_V2_BUFFER_SIZE> name{};
  if (GPURUN_CALL(nvml, nvmlDeviceGetName, device, name.data(), NVML_DEVICE_NAME_V2_BUFFER_SIZE) ==
      NVML_SUCCESS)
    tell("name", name.data());
}

void tell_nvml_device(const Library& nvml, nvmlDevice_t device) {
  tell_identity(nvml, device);
  unsigned number = 0;
  if (GPURUN_CALL(nvml, nvmlDeviceGetMinorNumber, device, &number) == NVML_SUCCESS) tell("minor", number);
  unsigned pending = 0;
  if (GPURUN_CALL(nvml, nvmlDeviceGetMigMode, device, &number, &pending) == NVML_SUCCESS) tell("mig", number);
  std::vector<nvmlProcessInfo_t> holders(256);
  number = static_cast<unsigned>(holders.size());
  if (GPURUN_CALL(nvml, nvmlDeviceGetComputeRunningProcesses, device, &number, holders.data()) ==
      NVML_SUCCESS) {
    for (unsigned i = 0; i < number; ++i)
      tell(is_mps_server(holders[i].pid) ? "mps" : "holder", holders[i].pid);
  }
  tell_health(nvml, device);
}

/// Jetson has no NVML, or only part of it.
std::vector<nvmlDevice_t> start_nvml(const Library& nvml) {
  const nvmlReturn_t started = GPURUN_CALL(nvml, nvmlInit);
  if (started == NVML_ERROR_LIB_RM_VERSION_MISMATCH)
    tell("problem",
         "driver.mismatch the driver's libraries and its kernel module differ in version; the node needs a "
         "reboot");
  unsigned count = 0;
  if (started == NVML_SUCCESS) GPURUN_CALL(nvml, nvmlDeviceGetCount, &count);
  std::vector<nvmlDevice_t> devices;
  for (unsigned index = 0; index < count; ++index) {
    nvmlDevice_t device{};
    const nvmlReturn_t result = GPURUN_CALL(nvml, nvmlDeviceGetHandleByIndex, index, &device);
    // This call may start the GPU, and gpurun waits only while it hears from us.
    tell("opened", index);
    if (result == NVML_SUCCESS) devices.push_back(device);
    if (result == NVML_ERROR_GPU_IS_LOST)
      tell("problem", "hardware.gpu GPU " + std::to_string(index) + " has fallen off the bus");
  }
  return devices;
}

std::string spell_uuid(const CUuuid& uuid) {
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    std::array<char, 4> digits{};
    std::snprintf(digits.data(), digits.size(),
                  i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x",
                  static_cast<unsigned char>(uuid.bytes[i]));
    text += digits.data();
  }
  return text;
}

void tell_cuda_device(const Library& cuda, int ordinal) {
  CUdevice device = 0;
  CUuuid uuid{};
  if (GPURUN_CALL(cuda, cuDeviceGet, &device, ordinal) != CUDA_SUCCESS) return;
  // The first version gives a MIG instance its parent's UUID, which is the one that NVML lists.
  const bool has_uuid = cuda.call(static_cast<decltype(&cuDeviceGetUuid)*>(nullptr), "cuDeviceGetUuid", &uuid,
                                  device) == CUDA_SUCCESS;
  tell("gpu", has_uuid ? spell_uuid(uuid) : "ordinal-" + std::to_string(ordinal));
  tell("ordinal", ordinal);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    GPURUN_CALL(cuda, cuDeviceGetAttribute, &value, which, device);
    return value;
  };
  tell("sm", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                 attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  const int mode = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
  tell("mode", mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS ? "exclusive"
               : mode == CU_COMPUTEMODE_PROHIBITED      ? "prohibited"
                                                        : "default");
  std::array<char, 128> name{};
  if (GPURUN_CALL(cuda, cuDeviceGetName, name.data(), 127, device) == CUDA_SUCCESS) tell("name", name.data());
  std::size_t bytes = 0;
  if (GPURUN_CALL(cuda, cuDeviceTotalMem, &bytes, device) == CUDA_SUCCESS)
    tell("memory_mib", static_cast<long long>(bytes >> 20U));
}

std::string problem_for(CUresult result) {
  if (result == CUDA_ERROR_NO_DEVICE) return "devices.none-visible the driver shows no GPU";
  if (result == CUDA_ERROR_STUB_LIBRARY)
    return "driver.mismatch libcuda.so.1 is the toolkit's stub; take its stubs folder out of LD_LIBRARY_PATH";
  if (result == CUDA_ERROR_SYSTEM_NOT_READY)
    return "driver.mismatch the system is not ready (error 802); is the Fabric Manager running?";
  const std::string error = "CUDA can't start (error " + std::to_string(result) + ")";
  return result == CUDA_ERROR_ECC_UNCORRECTABLE ? "hardware.gpu " + error : "driver.mismatch " + error;
}

/// As a client of MPS, cuInit waits until other users' clients have ended. A folder without the daemon's
/// pipes bypasses it. One that is already deleted stays empty, and leaves nothing to clean up.
void bypass_mps() {
  int folder = -1;
  for (const std::string parent : {"/dev/shm", "/tmp", "/var/tmp"}) {
    std::string path = parent + "/gpurun-probe-XXXXXX";
    if (folder >= 0 || mkdtemp(path.data()) == nullptr) continue;
    folder = open(path.c_str(), O_RDONLY | O_DIRECTORY);
    rmdir(path.c_str());
  }
  // Failing that, the path leads nowhere, which has no pipes either.
  setenv("CUDA_MPS_PIPE_DIRECTORY", ("/proc/self/fd/" + std::to_string(folder)).c_str(), 1);
}

void tell_inventory() {
  const Library nvml("libnvidia-ml.so.1");
  for (nvmlDevice_t device : start_nvml(nvml)) tell_nvml_device(nvml, device);
  std::array<char, NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE> driver{};
  if (GPURUN_CALL(nvml, nvmlSystemGetDriverVersion, driver.data(), NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE) ==
      NVML_SUCCESS)
    tell("driver", driver.data());

  const Library cuda("libcuda.so.1");
  if (!cuda) return tell("problem", "devices.none-visible there is no NVIDIA driver (libcuda.so.1)");
  int number = 0;
  if (GPURUN_CALL(cuda, cuDriverGetVersion, &number) == CUDA_SUCCESS) tell("driver_cuda", number);
  if (const CUresult result = GPURUN_CALL(cuda, cuInit, 0U); result != CUDA_SUCCESS)
    return tell("problem", problem_for(result));
  if (GPURUN_CALL(cuda, cuDeviceGetCount, &number) != CUDA_SUCCESS) return;
  for (int ordinal = 0; ordinal < number; ++ordinal) tell_cuda_device(cuda, ordinal);
#ifdef NCCL_VERSION_CODE
  if (GPURUN_CALL(Library("libnccl.so.2"), ncclGetVersion, &number) == ncclSuccess) {
    const int major_unit = number >= 20'000 ? 10'000 : 1000;  // The encoding grew a digit in 2.9.
    tell("nccl", std::to_string(number / major_unit) + "." + std::to_string(number % major_unit / 100) + "." +
                     std::to_string(number % 100));
  }
#endif
}

/// A power cap is left out: a GPU under full load is always at it.
void tell_load(const Library& nvml, nvmlDevice_t device, const std::string& uuid) {
  nvmlUtilization_t use{};
  const bool has_use = GPURUN_CALL(nvml, nvmlDeviceGetUtilizationRates, device, &use) == NVML_SUCCESS;
  unsigned long long reasons = 0;
  // Newer headers deprecate this name, and older drivers know no other.
  nvml.call(static_cast<nvmlReturn_t (**)(nvmlDevice_t, unsigned long long*)>(nullptr),
            "nvmlDeviceGetCurrentClocksThrottleReasons", device, &reasons);
  constexpr unsigned long long by_hardware = 0x8;
  constexpr unsigned long long by_heat = 0x20 | 0x40;
  constexpr unsigned long long by_power_brake = 0x80;
  const char* const throttle = (reasons & by_heat) != 0          ? " too hot"
                               : (reasons & by_power_brake) != 0 ? " power brake"
                               : (reasons & by_hardware) != 0    ? " hardware slowdown"
                                                                 : "";
  tell("load", uuid + " " + (has_use ? std::to_string(use.gpu) + "%" : "-") + throttle);
}

void watch_events() {
  const Library nvml("libnvidia-ml.so.1");
  const auto devices = start_nvml(nvml);
  nvmlEventSet_t events{};
  if (devices.empty() || GPURUN_CALL(nvml, nvmlEventSetCreate, &events) != NVML_SUCCESS) return;
  // A GPU that has fallen off the bus no longer tells its name.
  std::map<nvmlDevice_t, std::string> uuids;
  for (nvmlDevice_t device : devices) {
    uuids[device] = uuid_of(nvml, device);
    tell_identity(nvml, device);
    tell_health(nvml, device);
    tell_mig_instances(nvml, device);
    // One by one: a GPU without ECC refuses the pair.
    for (const unsigned long long type : {nvmlEventTypeXidCriticalError, nvmlEventTypeDoubleBitEccError})
      GPURUN_CALL(nvml, nvmlDeviceRegisterEvents, device, type, events);
  }
  constexpr unsigned between_loads_ms = 5000;
  while (true) {
    nvmlEventData_t event{};
    const nvmlReturn_t result = GPURUN_CALL(nvml, nvmlEventSetWait, events, &event, between_loads_ms);
    if (result == NVML_ERROR_TIMEOUT) {
      for (const auto& [device, uuid] : uuids) tell_load(nvml, device, uuid);
      continue;
    }
    if (result != NVML_SUCCESS) return;
    constexpr unsigned long long double_bit_xid = 48;
    tell("xid", std::to_string(event.eventType == nvmlEventTypeDoubleBitEccError ? double_bit_xid
                                                                                 : event.eventData) +
                    " " + uuids[event.device] + " " + std::to_string(static_cast<int>(event.gpuInstanceId)) +
                    " " + std::to_string(recovery_action(nvml, event.device)));
  }
}

}  // namespace
}  // namespace gpurun::probe

int main(int argc, char** argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "job-probe");
  gpurun::probe::bypass_mps();
  if (argc > 1 && std::string_view(argv[1]) == "--watch") {
    gpurun::probe::watch_events();
  } else {
    gpurun::probe::tell_inventory();
  }
  _exit(0);  // The driver's own clean-up can hang too.
}
