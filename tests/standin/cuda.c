/* A stand-in for the part of the CUDA driver API that the probe and small jobs use, after NVIDIA's
 * driver API reference and the programming guide's section on environment variables. */
#include <signal.h>
#include <stdint.h>

#include "machine.h"

enum {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NOT_INITIALIZED = 3,
  STUB_LIBRARY = 34,
  DEVICE_UNAVAILABLE = 46,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_IMAGE = 200,
  INVALID_CONTEXT = 201,
  NO_BINARY_FOR_GPU = 209,
  ECC_UNCORRECTABLE = 214,
  UNSUPPORTED_PTX_VERSION = 222,
  JIT_DISABLED = 223,
  ILLEGAL_ADDRESS = 700,
  LAUNCH_FAILED = 719
};

static const struct {
  int code;
  const char *name, *text;
} errors[] = {
    {SUCCESS, "CUDA_SUCCESS", "no error"},
    {INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
    {STUB_LIBRARY, "CUDA_ERROR_STUB_LIBRARY", "CUDA driver is a stub library"},
    {DEVICE_UNAVAILABLE, "CUDA_ERROR_DEVICE_UNAVAILABLE",
     "CUDA-capable device(s) is/are busy or unavailable"},
    {NO_DEVICE, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
    {INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {INVALID_IMAGE, "CUDA_ERROR_INVALID_IMAGE", "device kernel image is invalid"},
    {INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
    {NO_BINARY_FOR_GPU, "CUDA_ERROR_NO_BINARY_FOR_GPU",
     "no kernel image is available for execution on the device"},
    {ECC_UNCORRECTABLE, "CUDA_ERROR_ECC_UNCORRECTABLE", "uncorrectable ECC error encountered"},
    {UNSUPPORTED_PTX_VERSION, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
     "the provided PTX was compiled with an unsupported toolchain."},
    {JIT_DISABLED, "CUDA_ERROR_JIT_COMPILATION_DISABLED", "PTX JIT compilation was disabled"},
    {ILLEGAL_ADDRESS, "CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered"},
    {LAUNCH_FAILED, "CUDA_ERROR_LAUNCH_FAILED", "unspecified launch failure"},
};

static const size_t memory_bytes = (size_t)16 << 30;
static int visible[MAX_GPUS], visible_count, started, sticky_error, has_context[MAX_GPUS];
static Gpu* current;

static int describe(int code, const char** out, int by_name) {
  for (size_t i = 0; i < sizeof errors / sizeof *errors; ++i) {
    if (errors[i].code != code) continue;
    *out = by_name ? errors[i].name : errors[i].text;
    return SUCCESS;
  }
  return INVALID_VALUE;
}
int cuGetErrorName(int code, const char** name) { return describe(code, name, 1); }
int cuGetErrorString(int code, const char** text) { return describe(code, text, 0); }

/* -1 for an entry at which the list ends. */
static int gpu_named(const char* entry, size_t length, int uuids) {
  int found = -1;
  if (!uuids) return sscanf(entry, "%d", &found) == 1 && found < gpu_count ? found : -1;
  for (int i = 0; i < gpu_count && length > 4; ++i) {
    if (strncmp(gpus[i].uuid_text, entry, length) != 0) continue;
    if (found >= 0) return -1;
    found = i;
  }
  return found;
}

static int choose_devices(const char* list) {
  for (int gpu = 0; !list && gpu < gpu_count; ++gpu) {
    if (!gpus[gpu].nocuda) visible[visible_count++] = gpu;
  }
  /* MIG-<the instance's id, 1 or 2><the GPU's number> */
  if (list && strncmp(list, "MIG-", 4) == 0) return visible[visible_count++] = list[5] - '0', SUCCESS;
  for (const char* entry = list; entry && *entry;) {
    const size_t length = strcspn(entry, ",");
    const int gpu = gpu_named(entry, length, strncmp(list, "GPU-", 4) == 0);
    if (gpu < 0) break;
    for (int i = 0; i < visible_count; ++i) {
      if (visible[i] == gpu) return INVALID_DEVICE;
    }
    visible[visible_count++] = gpu;
    entry += length + (entry[length] == ',');
  }
  return visible_count > 0 ? SUCCESS : NO_DEVICE;
}

/* Where the variable is unset, a client looks in the daemon's default folder. */
static int reaches_mps(void) {
  const char* folder = getenv("CUDA_MPS_PIPE_DIRECTORY");
  char pipe[4096];
  snprintf(pipe, sizeof pipe, "%s/control", folder ? folder : "");
  return !folder || access(pipe, F_OK) == 0;
}

int cuInit(unsigned flags) {
  static int result = -1; /* The list is read once. */
  if (driver_is("crash")) raise(SIGSEGV);
  if (driver_is("hang") || (driver_is("mps") && reaches_mps())) sleep(100000);
  if (driver_is("stub")) return STUB_LIBRARY;
  if (result < 0) result = choose_devices(getenv("CUDA_VISIBLE_DEVICES"));
  started = result == SUCCESS;
  return flags == 0 ? result : INVALID_VALUE;
}

#define REQUIRE_DEVICE(device)          \
  if (!started) return NOT_INITIALIZED; \
  if ((device) < 0 || (device) >= visible_count) return INVALID_DEVICE

int cuDriverGetVersion(int* version) {
  *version = driver_cuda();
  return SUCCESS;
}
int cuDeviceGetCount(int* count) {
  REQUIRE_DEVICE(0);
  *count = visible_count;
  return SUCCESS;
}
int cuDeviceGet(int* device, int ordinal) {
  REQUIRE_DEVICE(ordinal);
  *device = ordinal;
  return SUCCESS;
}
int cuDeviceGetName(char* name, int size, int device) {
  REQUIRE_DEVICE(device);
  snprintf(name, (size_t)size, "Stand-in sm_%d", gpus[visible[device]].sm);
  return SUCCESS;
}
int cuDeviceGetUuid(void* uuid, int device) {
  REQUIRE_DEVICE(device);
  memcpy(uuid, gpus[visible[device]].uuid, 16);
  return SUCCESS;
}
int cuDeviceTotalMem(size_t* bytes, int device) {
  REQUIRE_DEVICE(device);
  *bytes = memory_bytes;
  return SUCCESS;
}
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  enum { COMPUTE_MODE = 20, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76, EXCLUSIVE_PROCESS = 3 };
  REQUIRE_DEVICE(device);
  const Gpu* gpu = &gpus[visible[device]];
  *value = attribute == CAPABILITY_MAJOR ? gpu->sm / 10 : attribute == CAPABILITY_MINOR ? gpu->sm % 10 : 0;
  if (attribute == COMPUTE_MODE && gpu->exclusive) *value = EXCLUSIVE_PROCESS;
  return SUCCESS;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  REQUIRE_DEVICE(device);
  Gpu* gpu = &gpus[visible[device]];
  if (gpu->ecc || gpu->reset || gpu->badrow) return ECC_UNCORRECTABLE;
  const int file = has_context[device] ? -1 : open_state("gpu", visible[device], O_RDWR);
  for (int slot = 0; !has_context[device] && slot < (gpu->exclusive ? 1 : MAX_HOLDERS); ++slot) {
    struct flock lock = holder_slot(slot);
    has_context[device] = fcntl(file, F_SETLK, &lock) == 0;
  }
  *context = gpu;
  return has_context[device] ? SUCCESS : DEVICE_UNAVAILABLE;
}
int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  REQUIRE_DEVICE(device);
  *flags = 0;
  *active = has_context[device];
  return SUCCESS;
}
int cuCtxSetCurrent(void* context) {
  current = context;
  return SUCCESS;
}
int cuCtxCreate(void** context, unsigned flags, int device) {
  (void)flags;
  const int result = cuDevicePrimaryCtxRetain(context, device);
  return result == SUCCESS ? cuCtxSetCurrent(*context) : result;
}
int cuCtxSynchronize(void) { return current ? sticky_error : INVALID_CONTEXT; }
int cuMemAlloc(uint64_t* address, size_t bytes) {
  *address = 0x700000000000;
  return !current ? INVALID_CONTEXT : bytes > memory_bytes ? OUT_OF_MEMORY : sticky_error;
}

static int switched_on(const char* name) { return getenv(name) && atoi(getenv(name)) != 0; }

typedef struct {
  uint16_t kind, unused;
  uint32_t header_bytes;
  uint64_t payload_bytes, unused_too;
  uint16_t minor, major;
  uint32_t arch;
  uint64_t name, flags;
} FatbinEntry;

int cuModuleLoadData(void** module, const void* image) {
  const unsigned char* bytes = image;
  if (!current) return INVALID_CONTEXT;
  *module = current;
  if (memcmp(bytes, "\x50\xED\x55\xBA", 4) != 0) return strstr(image, ".version") ? SUCCESS : INVALID_IMAGE;
  uint64_t body_bytes = 0;
  memcpy(&body_bytes, bytes + 8, sizeof body_bytes);
  int result = NO_BINARY_FOR_GPU;
  FatbinEntry entry;
  for (uint64_t at = 16; at < 16 + body_bytes; at += entry.header_bytes + entry.payload_bytes) {
    memcpy(&entry, bytes + at, sizeof entry);
    const int arch = (int)entry.arch;
    if (arch > current->sm || ((entry.flags & 0x100000) && arch != current->sm)) continue;
    if (entry.kind == 2 && arch / 10 == current->sm / 10 && !switched_on("CUDA_FORCE_PTX_JIT"))
      return SUCCESS;
    if (entry.kind != 1) continue;
    result = switched_on("CUDA_DISABLE_PTX_JIT")      ? JIT_DISABLED
             : entry.major + 4 > driver_cuda() / 1000 ? UNSUPPORTED_PTX_VERSION
                                                      : SUCCESS;
  }
  return result;
}
int cuModuleGetFunction(void** function, void* module, const char* name) {
  *function = module;
  return name ? SUCCESS : INVALID_VALUE;
}

/* No code runs: a kernel faults if its first argument is a null pointer. */
int cuLaunchKernel(void* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, void* stream, void** arguments, void** extra) {
  (void)function, (void)shared, (void)stream, (void)extra;
  if (!current || gx * gy * gz * bx * by * bz == 0) return current ? INVALID_VALUE : INVALID_CONTEXT;
  const int faults = arguments && *(const uint64_t*)arguments[0] == 0;
  const int event[2] = {(int)(current - gpus), current->xid ? current->xid : faults ? 31 : 0};
  if (event[1] == 0) return SUCCESS;
  sticky_error = current->xid ? LAUNCH_FAILED : ILLEGAL_ADDRESS;
  const int file = open_state("xids", 0, O_WRONLY | O_APPEND);
  const ssize_t written = write(file, event, sizeof event);
  close(file);
  usleep(200000); /* The driver reports an Xid before the launch fails. */
  return written > 0 ? SUCCESS : INVALID_VALUE;
}

#define SECOND_VERSION(name) extern __typeof__(name) name##_v2 __attribute__((alias(#name)))
SECOND_VERSION(cuDeviceGetUuid);
SECOND_VERSION(cuDeviceTotalMem);
SECOND_VERSION(cuCtxCreate);
SECOND_VERSION(cuMemAlloc);
